#include "core/model/model_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "core/model/predictor.h"
#include "core/util/random.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using testing::HasSubstr;

v1::Model Saved(const std::string& name) {
  return LoadModel("tests/saved_models/format-1/" + name + ".hbm").value();
}

std::string Encode(const v1::Model& model, size_t record_bytes = kModelRecordBytes) {
  std::string bytes;
  const auto append = [&](std::string_view piece) {
    bytes += piece;
    return absl::OkStatus();
  };
  EXPECT_TRUE(WriteModel(model, append, record_bytes).ok());
  return bytes;
}

absl::StatusOr<v1::Model> Decode(std::string_view bytes, size_t chunk = 1 << 20) {
  ModelReader reader;
  for (size_t at = 0; at < bytes.size(); at += chunk) {
    HB_RETURN_IF_ERROR(reader.Add(bytes.substr(at, chunk)));
  }
  return reader.Finish();
}

TEST(ModelFileTest, AnyRecordAndChunkSizeGivesTheModelBack) {
  for (const char* name : {"forest", "tree", "mlp", "perceptron", "hybrid", "regression-forest"}) {
    const v1::Model model = Saved(name);
    for (const size_t record_bytes : {size_t{1}, size_t{100}, kModelRecordBytes}) {
      for (const size_t chunk : {1, 7, 4096}) {
        EXPECT_EQ(Decode(Encode(model, record_bytes), chunk).value().SerializeAsString(),
                  model.SerializeAsString())
            << name << " " << record_bytes << " " << chunk;
      }
    }
  }
  EXPECT_GT(Encode(Saved("forest"), 100).size(), Encode(Saved("forest")).size());
}

TEST(ModelFileTest, KeepsTheTreesOfSeveralBatchesInOrder) {
  v1::Model model = Saved("forest");
  for (int i = 0; i < 30'000; ++i) {
    const v1::Tree copy = model.trees(i);
    *model.add_trees() = copy;
    model.mutable_trees()->rbegin()->set_weight_unit(i + 1);
  }
  const std::string bytes = Encode(model);
  ASSERT_GT(bytes.size(), 9 << 20);
  EXPECT_TRUE(Decode(bytes).value().SerializeAsString() == model.SerializeAsString());
}

TEST(ModelFileTest, NoticesEveryChangedByteAndEveryCut) {
  const std::string bytes = Encode(Saved("tree"), 100);
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 1 << at % 8;
    EXPECT_TRUE(absl::IsInvalidArgument(Decode(changed).status())) << at;
    EXPECT_TRUE(absl::IsInvalidArgument(Decode(bytes.substr(0, at)).status())) << at;
  }
  EXPECT_THAT(Decode(bytes + "x").status().message(), HasSubstr("follows its end"));
}

TEST(ModelFileTest, NoticesAMissingTree) {
  v1::Model model = Saved("forest");
  const std::string whole = Encode(model);
  model.mutable_trees()->RemoveLast();
  const std::string shorter = Encode(model);
  constexpr size_t kEndRecord = 16;
  const std::string spliced =
      shorter.substr(0, shorter.size() - kEndRecord) + whole.substr(whole.size() - kEndRecord);
  EXPECT_THAT(Decode(spliced).status().message(), HasSubstr("checksum"));
}

TEST(ModelFileTest, NamesANewerFormat) {
  std::string bytes = Encode(Saved("tree"));
  bytes[8] = 2;
  EXPECT_THAT(Decode(bytes).status().message(), HasSubstr("format 2"));
}

TEST(ModelFileTest, RefusesNonsenseThatHasTheRightChecksum) {
  const std::vector<std::function<void(v1::Model&)>> faults = {
      [](v1::Model& m) { m.clear_trees(); },
      [](v1::Model& m) { m.mutable_schema()->clear_features(); },
      [](v1::Model& m) { m.mutable_schema()->mutable_target()->clear_levels(); },
      [](v1::Model& m) { m.mutable_options()->set_model(v1::MODEL_KIND_HYBRID); },
      [](v1::Model& m) { m.mutable_trees(1)->set_column(0, 99); },
      [](v1::Model& m) { m.mutable_calibration()->set_power(NAN); },
      [](v1::Model& m) { m.mutable_summary()->add_importances(0); },
      [](v1::Model& m) { m.mutable_summary()->clear_baseline_prediction(); },
      [](v1::Model& m) { m.mutable_summary()->mutable_ranges(0)->set_typical(INFINITY); }};
  for (size_t i = 0; i < faults.size(); ++i) {
    v1::Model model = Saved("forest");
    faults[i](model);
    EXPECT_THAT(Decode(Encode(model)).status().message(), HasSubstr("damaged")) << i;
  }
}

// Its main use is under the sanitizers.
TEST(ModelFileTest, WhateverPassesValidationCanPredict) {
  Random random(1);
  int passed = 0, refused = 0;
  for (const char* name : {"forest", "tree", "mlp", "perceptron", "hybrid", "regression-forest"}) {
    const std::string intact = Saved(name).SerializeAsString();
    for (int round = 0; round < 1000; ++round) {
      std::string bytes = intact;
      bytes[random.Below(bytes.size())] ^= 1 << random.Below(8);
      v1::Model model;
      if (!model.ParseFromString(bytes)) continue;
      if (!ValidateModel(model).ok()) {
        ++refused;
        continue;
      }
      ++passed;
      const std::vector<Column> features(model.schema().features_size(),
                                         Column::Of<int32_t>({0, 1, 50, 0}, {0, 0, 0, 1}));
      const Predictor predictor(model);
      ASSERT_EQ(predictor.Predict(features).size(), 4 * predictor.width());
    }
  }
  EXPECT_GT(passed, 100);
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace hornbeam
