#include "worker/cache.h"

#include <gtest/gtest.h>

#include <atomic>

#include "core/util/parallel.h"

namespace hornbeam {
namespace {

class CacheTest : public testing::Test {
 protected:
  std::shared_ptr<void> Get(std::string_view key, Cache::User user = 1) {
    return *scope_.Lookup(key, user, [&]() -> absl::StatusOr<TaskContext::Entry> {
      ++made_;
      return TaskContext::Entry{std::make_shared<int>(), 40};
    });
  }

  bool IsCached(std::string_view key) {
    return scope_.Lookup(key, 1, [] { return absl::NotFoundError(""); }).ok();
  }

  Cache cache_{100};
  Cache::Scope scope_{cache_};
  std::atomic<int> made_ = 0;
};

TEST_F(CacheTest, DropsTheLeastRecentlyUsedValueThatNobodyHolds) {
  const std::shared_ptr<void> held = Get("held");
  Get("old");
  Get("new");
  EXPECT_EQ(cache_.bytes(), 80);
  EXPECT_TRUE(IsCached("held"));
  EXPECT_FALSE(IsCached("old"));
  EXPECT_TRUE(IsCached("new"));
}

TEST_F(CacheTest, MakesRoomFromOtherUsersValuesOnly) {
  Get("mine", 1);
  Get("theirs", 2);
  cache_.LimitOthers(1, 40);
  EXPECT_EQ(cache_.bytes(), 80);
  cache_.LimitOthers(1, 39);
  EXPECT_TRUE(IsCached("mine"));
  EXPECT_FALSE(IsCached("theirs"));
}

TEST_F(CacheTest, ConcurrentCallersShareOneValueAndAFailureIsNotKept) {
  EXPECT_FALSE(IsCached("key"));
  ParallelFor(1000, [&](size_t) { Get("key"); });
  EXPECT_EQ(made_, 1);
}

TEST_F(CacheTest, AScopesValuesGoWithIt) {
  std::weak_ptr<void> value;
  {
    Cache::Scope brief(cache_);
    value = *brief.Lookup("key", 1, [] { return TaskContext::Entry{std::make_shared<int>(), 7}; });
    EXPECT_FALSE(value.expired());
  }
  EXPECT_TRUE(value.expired());
  EXPECT_EQ(cache_.bytes(), 0);
}

TEST_F(CacheTest, AValueThatGrowsPushesOthersOut) {
  Get("idle");
  const std::shared_ptr<void> held = Get("growing");
  scope_.Reweigh("growing", 70);
  EXPECT_FALSE(scope_.Has("idle"));
  EXPECT_EQ(cache_.bytes(), 70);
  scope_.Forget("growing");
  EXPECT_EQ(cache_.bytes(), 0);
}

}  // namespace
}  // namespace hornbeam
