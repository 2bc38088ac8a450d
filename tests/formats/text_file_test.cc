#include "formats/compression.h"
#include "formats/format_fixture.h"

namespace moulin {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class TextFileTest : public FormatTest {
 protected:
  TextFileTest() : FormatTest("raw") {}

  Lines ReadSlice(const FileSlice& slice) {
    return Drain(*Input("s STRING")->Open(Storage::Local(), slice), SchemaOf("s STRING"));
  }
};

TEST_F(TextFileTest, OrdinaryVariationsMakeNoDifference) {
  EXPECT_THAT(Read("s STRING", "\xEF\xBB\xBFx\r\n\r\ny"), ElementsAre("x", "", "y"));
  EXPECT_THAT(Read("s STRING", ""), IsEmpty());
  EXPECT_THAT(Read("s STRING", "\xEF\xBB\xBF"), IsEmpty());
  EXPECT_ERROR(Read("s STRING", "\xFF\xFEx"), "UTF-16");
}

TEST_F(TextFileTest, ReadsLinesLongerThanABlock) {
  const std::string line(1'000'000, 'x');
  EXPECT_TRUE(Read("s STRING", "a\n" + line + "\nb") == (Lines{"a", line, "b"}));
}

TEST_F(TextFileTest, SlicesCutAnywhereShareOutEveryLineOnce) {
  const std::string content = "\xEF\xBB\xBFone\r\n\nthree\nfour";
  const Lines expected = Read("s STRING", content);
  for (int64_t first = 1; first <= std::ssize(content); ++first) {
    for (int64_t second = first; second <= std::ssize(content); ++second) {
      Lines lines = ReadSlice({path_, 0, first});
      for (const FileSlice& slice : {FileSlice{path_, first, second}, FileSlice{path_, second}}) {
        for (const std::string& line : ReadSlice(slice)) lines.push_back(line);
      }
      ASSERT_EQ(lines, expected) << first << " " << second;
    }
  }
}

TEST_F(TextFileTest, AnErrorInALaterSliceHasItsTrueLine) {
  Storage::Local().WriteAll(path_, std::string(300'000, '\n') + "ab\xFF");
  EXPECT_ERROR(ReadSlice({path_, 200'000}), "data:300001:3: ");
}

TEST_F(TextFileTest, ResumesOnlyIfWhatWasReadIsUnchanged) {
  Storage::Local().WriteAll(path_, "a\nb\nbad\n");
  const auto reader = Input("s STRING")->Open(Storage::Local(), {path_});
  reader->Next(2);
  Storage::Local().WriteAll(path_, "a\nb\nmended\n");
  EXPECT_THAT(ReadSlice({.path = path_, .resume_at = reader->position()}), ElementsAre("mended"));
  Storage::Local().WriteAll(path_, "new\na\nb\n");
  EXPECT_ERROR(ReadSlice({.path = path_, .resume_at = reader->position()}), "has changed");
}

TEST_F(TextFileTest, ReadsAndResumesCompressedFiles) {
  for (const std::string extension : {".gz", ".zst"}) {
    path_ = folder_ / ("data" + extension);
    const Compression compression = *CompressionOfPath(path_);
    const std::string bytes = Compress(compression, "a\nb") + Compress(compression, "c\nd\n");
    EXPECT_THAT(Read("s STRING", bytes), ElementsAre("a", "bc", "d"));
    EXPECT_FALSE(Input("s STRING")->CanSplit(Storage::Local(), path_));
    const auto reader = Input("s STRING")->Open(Storage::Local(), {path_});
    reader->Next(2);
    EXPECT_THAT(ReadSlice({.path = path_, .resume_at = reader->position()}), ElementsAre("d"));
    EXPECT_ERROR(Read("s STRING", bytes.substr(0, bytes.size() - 3)), "cut short");
  }
}

TEST_F(TextFileTest, RawReadsNumbersAndLatin1) {
  EXPECT_THAT(Read("n SMALLINT", "\x01\x02\n"), ElementsAre("258"));
  options_["raw.charset"] = "ISO-8859-1";
  EXPECT_THAT(Read("s STRING", "\xE9"), ElementsAre("é"));
  EXPECT_EQ(WriteJsonRows("s STRING", R"({"s":"é"})"), "\xE9\n");
}

}  // namespace
}  // namespace moulin
