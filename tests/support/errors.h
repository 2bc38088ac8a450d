#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"

// Expects `statement` to throw a moulin::Error whose message holds `text`.
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<moulin::Error>(testing::HasSubstr(text)))
