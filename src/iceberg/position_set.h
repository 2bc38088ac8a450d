#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct roaring64_bitmap_s;

namespace moulin::iceberg {

// Positions of rows in a file, as a Roaring bitmap.
class PositionSet {
 public:
  PositionSet();
  // A Puffin blob of the type "deletion-vector-v1". Damage is a corruption error.
  static PositionSet FromVector(std::string_view blob);
  std::string ToVector() const;

  int64_t size() const;
  void Add(int64_t position);
  void Add(const PositionSet& other);
  void Remove(const PositionSet& other);
  int64_t CountBetween(int64_t begin, int64_t end) const;
  // Those from `begin` up to `end`, in order.
  std::vector<int64_t> Between(int64_t begin, int64_t end) const;

 private:
  std::unique_ptr<roaring64_bitmap_s, void (*)(roaring64_bitmap_s*)> bitmap_;
};

}  // namespace moulin::iceberg
