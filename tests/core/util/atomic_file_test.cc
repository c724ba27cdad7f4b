#include "core/util/atomic_file.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>

#include "core/util/hash.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

class AtomicFileTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "hornbeam-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    path_ = folder_ / "file";
  }
  void TearDown() override { fs::remove_all(folder_); }

  int FileCount() const { return std::distance(fs::directory_iterator(folder_), {}); }

  fs::path folder_;
  std::string path_;
};

TEST_F(AtomicFileTest, ChangesNothingUntilCommit) {
  ASSERT_TRUE(WriteFile(path_, "old").ok());
  const std::string large(3 << 20, 'x');
  for (const bool commit : {false, true}) {
    auto file = *AtomicFile::Create(path_, {.sync = true});
    ASSERT_TRUE(file->Write(large).ok());
    EXPECT_EQ(*ReadFile(path_), "old");
    EXPECT_TRUE(!commit || file->Commit().ok());
    file.reset();
    EXPECT_EQ(*ReadFile(path_), commit ? large : "old");
    EXPECT_EQ(FileCount(), 1);
  }
}

TEST_F(AtomicFileTest, CanRefuseToReplace) {
  ASSERT_TRUE(WriteFile(path_, "first", {.replace = false}).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(WriteFile(path_, "second", {.replace = false})));
  EXPECT_EQ(*ReadFile(path_), "first");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(AtomicFileTest, KeepsPermissionsAndLinks) {
  ASSERT_TRUE(WriteFile(path_, "secret", {.owner_only = true}).ok());
  fs::create_symlink("file", folder_ / "link");
  ASSERT_TRUE(WriteFile(folder_ / "link", "new").ok());
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(*ReadFile(path_), "new");
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(AtomicFileTest, ReportsWhatWentWrong) {
  EXPECT_TRUE(absl::IsNotFound(ReadFile(path_).status()));
  EXPECT_TRUE(absl::IsNotFound(CheckWritable(folder_ / "no" / "file")));
  EXPECT_TRUE(absl::IsInvalidArgument(CheckWritable(folder_)));
  EXPECT_TRUE(absl::IsResourceExhausted(WriteFile("/dev/full", "x")));
  EXPECT_TRUE(CheckWritable(path_).ok());
  EXPECT_EQ(FileCount(), 0);
}

TEST(HashTest, PiecesDoNotMatter) {
  const std::string bytes(5000, 'h');
  Hasher whole, cut;
  whole.Add(bytes);
  cut.Add(bytes.substr(0, 77));
  EXPECT_NE(cut.HexDigest(), whole.HexDigest());
  cut.Add(bytes.substr(77));
  EXPECT_EQ(cut.HexDigest(), whole.HexDigest());
  EXPECT_EQ(cut.Digest64(), Hash64(bytes));
}

}  // namespace
}  // namespace hornbeam
