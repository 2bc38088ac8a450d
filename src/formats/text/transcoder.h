#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace moulin {

// Turns text of another encoding into UTF-8, a piece at a time.
class Transcoder {
 public:
  static bool Knows(const std::string& charset);
  explicit Transcoder(std::string charset);

  // Appends to `out`. Bytes that are no text of that encoding are a data error.
  void Run(std::string_view input, std::string& out);
  // Refuses an input that ends inside a character.
  void Finish() const;

 private:
  std::string charset_;
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::string unconverted_;
  size_t converted_bytes_ = 0;
};

}  // namespace moulin
