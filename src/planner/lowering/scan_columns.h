#pragma once

#include "plan/compiled_plan.h"

namespace moulin {

// Given a scan whose projection and filters name the table's columns by position, asks the source
// for just the columns and fields that they use, and rewrites them over those.
void ChooseReadColumns(ScanSpec& scan);

std::string DescribeScan(const ScanSpec& scan, const Schema& output);

}  // namespace moulin
