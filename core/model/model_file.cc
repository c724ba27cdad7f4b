#include "core/model/model_file.h"

#include <google/protobuf/reflection.h>
#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "core/util/hash.h"
#include "core/util/parallel.h"
#include "core/util/status.h"

namespace hornbeam {
namespace {

using google::protobuf::FieldDescriptor;
using Sink = absl::FunctionRef<absl::Status(std::string_view)>;

// The high bit and the line ends show up a transfer that took the file for text.
constexpr std::string_view kMagic = "\x89HBM\r\n\x1a\n";
constexpr uint32_t kVersion = 1;
constexpr size_t kPreambleBytes = kMagic.size() + 4;
// A kind, a length and a checksum.
constexpr size_t kRecordHeaderBytes = 4 + 4 + 8;
constexpr size_t kMaxRecordBytes = std::numeric_limits<int32_t>::max();

enum RecordKind : uint32_t { kHead = 1, kTree = 2, kMoreTree = 3, kEnd = 4 };

// Trees are encoded and decoded in batches of about this size: large enough to keep the threads
// busy, and small beside the model.
constexpr size_t kBatchBytes = 4 << 20;

template <typename T>
void AppendLittleEndian(T value, std::string& out) {
  for (size_t i = 0; i < sizeof(T); ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

template <typename T>
T ReadLittleEndian(std::string_view bytes, size_t offset) {
  T value = 0;
  for (size_t i = 0; i < sizeof(T); ++i) {
    value |= static_cast<T>(static_cast<uint8_t>(bytes[offset + i])) << (8 * i);
  }
  return value;
}

// The seed ties a record to its kind and its place, so records cannot go missing or swap unnoticed.
uint64_t Checksum(uint64_t position, uint32_t kind, std::string_view payload) {
  return Hash64(payload, position << 32 | kind);
}

class RecordWriter {
 public:
  explicit RecordWriter(Sink sink) : sink_(sink) {}

  absl::Status Write(RecordKind kind, std::string_view payload) {
    std::string header;
    AppendLittleEndian<uint32_t>(kind, header);
    AppendLittleEndian<uint32_t>(payload.size(), header);
    AppendLittleEndian(Checksum(position_++, kind, payload), header);
    HB_RETURN_IF_ERROR(sink_(header));
    return payload.empty() ? absl::OkStatus() : sink_(payload);
  }

 private:
  Sink sink_;
  uint64_t position_ = 0;
};

absl::StatusOr<std::string> EncodeHead(const v1::Model& model) {
  using google::protobuf::util::FieldMaskUtil;
  google::protobuf::FieldMask fields;
  for (int i = 0; i < v1::Model::descriptor()->field_count(); ++i) {
    const FieldDescriptor* field = v1::Model::descriptor()->field(i);
    if (field->number() != v1::Model::kTreesFieldNumber) fields.add_paths(field->name());
  }
  v1::Model head;
  FieldMaskUtil::MergeMessageTo(model, fields, {}, &head);
  if (head.ByteSizeLong() > kMaxRecordBytes) {
    return absl::ResourceExhaustedError("the model's categories and weights exceed 2 GiB");
  }
  return head.SerializeAsString();
}

template <typename T>
void EncodeInSlices(const v1::Tree& tree, const FieldDescriptor* field, size_t slice,
                    std::vector<std::string>& records) {
  const auto values = v1::Tree::GetReflection()->GetRepeatedFieldRef<T>(tree, field);
  for (size_t first = 0; first < values.size(); first += slice) {
    v1::Tree part;
    const auto copy = v1::Tree::GetReflection()->GetMutableRepeatedFieldRef<T>(&part, field);
    for (size_t i = first; i < std::min<size_t>(first + slice, values.size()); ++i) {
      copy.Add(values.Get(i));
    }
    records.push_back(part.SerializeAsString());
  }
}

// Messages that give `tree` when merged in order.
std::vector<std::string> EncodeTree(const v1::Tree& tree, size_t record_bytes) {
  std::vector<std::string> records(1);
  if (const size_t bytes = tree.ByteSizeLong(); bytes <= record_bytes) {
    records[0].resize(bytes);
    std::ignore =
        tree.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(records[0].data()));
    return records;
  }
  v1::Tree scalars;
  scalars.set_weight_unit(tree.weight_unit());
  records[0] = scalars.SerializeAsString();
  const size_t slice = std::max<size_t>(record_bytes / 16, 1);  // A varint takes up to 10 bytes.
  for (int i = 0; i < v1::Tree::descriptor()->field_count(); ++i) {
    const FieldDescriptor* field = v1::Tree::descriptor()->field(i);
    if (field->number() == v1::Tree::kWeightUnitFieldNumber) continue;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_UINT32:
        EncodeInSlices<uint32_t>(tree, field, slice, records);
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        EncodeInSlices<uint64_t>(tree, field, slice, records);
        break;
      case FieldDescriptor::CPPTYPE_INT64:
        EncodeInSlices<int64_t>(tree, field, slice, records);
        break;
      default:
        EncodeInSlices<double>(tree, field, slice, records);
    }
  }
  return records;
}

absl::Status WriteTrees(const v1::Model& model, size_t record_bytes, RecordWriter& writer) {
  constexpr size_t kBytesPerNode = 8;
  for (size_t first = 0; first < model.trees_size();) {
    size_t count = 0, bytes = 0;
    while (first + count < model.trees_size() &&
           (bytes < kBatchBytes || count % ThreadCount() != 0)) {
      bytes += model.trees(first + count++).children_size() * kBytesPerNode;
    }
    std::vector<std::vector<std::string>> trees(count);
    ParallelFor(count,
                [&](size_t i) { trees[i] = EncodeTree(model.trees(first + i), record_bytes); });
    for (const std::vector<std::string>& records : trees) {
      for (size_t i = 0; i < records.size(); ++i) {
        HB_RETURN_IF_ERROR(writer.Write(i == 0 ? kTree : kMoreTree, records[i]));
      }
    }
    first += count;
  }
  return absl::OkStatus();
}

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return BadInput("the model is damaged: ", parts...);
}

absl::Status NotAModel() { return BadInput("not a Hornbeam model"); }

}  // namespace

absl::Status WriteModel(const v1::Model& model, Sink sink, size_t record_bytes) {
  HB_ASSIGN_OR_RETURN(const std::string head, EncodeHead(model));
  std::string preamble(kMagic);
  AppendLittleEndian(kVersion, preamble);
  HB_RETURN_IF_ERROR(sink(preamble));
  RecordWriter writer(sink);
  HB_RETURN_IF_ERROR(writer.Write(kHead, head));
  HB_RETURN_IF_ERROR(WriteTrees(model, record_bytes, writer));
  return writer.Write(kEnd, "");
}

absl::Status SaveModel(const v1::Model& model, const std::string& path,
                       const FileOptions& options) {
  HB_ASSIGN_OR_RETURN(const auto file, AtomicFile::Create(path, options));
  HB_RETURN_IF_ERROR(WriteModel(model, [&](std::string_view bytes) { return file->Write(bytes); }));
  return file->Commit();
}

class ModelReader::Decoder {
 public:
  absl::Status Add(std::string_view chunk) {
    while (true) {
      const size_t taken = std::min(chunk.size(), wanted_ - buffer_.size());
      buffer_.append(chunk.substr(0, taken));
      chunk.remove_prefix(taken);
      if (buffer_.size() < wanted_) return absl::OkStatus();
      HB_RETURN_IF_ERROR(Take(std::exchange(buffer_, {})));
    }
  }

  absl::StatusOr<v1::Model> Finish() {
    if (next_ == Part::kPreamble && !buffer_.starts_with(kMagic)) return NotAModel();
    if (next_ != Part::kNothing) return Damaged("it is cut short");
    HB_RETURN_IF_ERROR(DecodeTrees());
    if (const absl::Status valid = ValidateModel(model_); !valid.ok()) {
      return Damaged(valid.message());
    }
    return std::move(model_);
  }

 private:
  enum class Part { kPreamble, kHeader, kPayload, kNothing };

  absl::Status Expect(Part part, size_t bytes) {
    next_ = part;
    wanted_ = bytes;
    // A length is not believed until its bytes have come.
    buffer_.reserve(std::min(bytes, kBatchBytes));
    return absl::OkStatus();
  }

  absl::Status Take(std::string bytes) {
    if (next_ == Part::kPreamble) return TakePreamble(bytes);
    if (next_ == Part::kHeader) return TakeHeader(bytes);
    if (next_ == Part::kPayload) return TakePayload(std::move(bytes));
    return Damaged("something follows its end");
  }

  absl::Status TakePreamble(std::string_view bytes) {
    if (!bytes.starts_with(kMagic)) return NotAModel();
    const auto version = ReadLittleEndian<uint32_t>(bytes, kMagic.size());
    if (version == 0) return Damaged("it has no format version");
    if (version > kVersion) {
      return BadInput("the model has format ", version, " and this Hornbeam reads up to ", kVersion,
                      ": it is damaged or from a newer release");
    }
    return Expect(Part::kHeader, kRecordHeaderBytes);
  }

  absl::Status TakeHeader(std::string_view bytes) {
    kind_ = ReadLittleEndian<uint32_t>(bytes, 0);
    const auto length = ReadLittleEndian<uint32_t>(bytes, 4);
    checksum_ = ReadLittleEndian<uint64_t>(bytes, 8);
    const bool in_place =
        position_ == 0 ? kind_ == kHead
                       : kind_ == kTree || kind_ == kEnd || (kind_ == kMoreTree && !trees_.empty());
    if (!in_place || length > kMaxRecordBytes) {
      return Damaged("record ", position_ + 1, " has a bad header");
    }
    return Expect(Part::kPayload, length);
  }

  absl::Status TakePayload(std::string payload) {
    if (Checksum(position_++, kind_, payload) != checksum_) {
      return Damaged("record ", position_, " fails its checksum");
    }
    if (kind_ == kEnd) return Expect(Part::kNothing, 1);
    if (kind_ == kHead) {
      if (!model_.ParseFromString(payload)) return Damaged("its first record cannot be parsed");
      return Expect(Part::kHeader, kRecordHeaderBytes);
    }
    if (kind_ == kTree) {
      if (tree_bytes_ >= kBatchBytes && trees_.size() % ThreadCount() == 0) {
        HB_RETURN_IF_ERROR(DecodeTrees());
      }
      trees_.emplace_back();
    }
    tree_bytes_ += payload.size();
    trees_.back().push_back(std::move(payload));
    return Expect(Part::kHeader, kRecordHeaderBytes);
  }

  absl::Status DecodeTrees() {
    const auto trees = std::exchange(trees_, {});
    tree_bytes_ = 0;
    const size_t first = model_.trees_size();
    std::vector<v1::Tree*> decoded(trees.size());
    for (v1::Tree*& tree : decoded) tree = model_.add_trees();
    return ParallelForStatus(trees.size(), [&](size_t i) {
      const bool parsed = std::ranges::all_of(
          trees[i], [&](const std::string& record) { return decoded[i]->MergeFromString(record); });
      return parsed ? absl::OkStatus() : Damaged("tree ", first + i + 1, " cannot be parsed");
    });
  }

  // The part that is arriving, and what has come of it.
  Part next_ = Part::kPreamble;
  size_t wanted_ = kPreambleBytes;
  std::string buffer_;
  // The record that is arriving.
  uint64_t position_ = 0;
  uint32_t kind_ = 0;
  uint64_t checksum_ = 0;
  // The records of the trees that wait to be decoded.
  std::vector<std::vector<std::string>> trees_;
  size_t tree_bytes_ = 0;
  v1::Model model_;
};

ModelReader::ModelReader() : decoder_(std::make_unique<Decoder>()) {}
ModelReader::~ModelReader() = default;

absl::Status ModelReader::Add(std::string_view chunk) { return decoder_->Add(chunk); }
absl::StatusOr<v1::Model> ModelReader::Finish() { return decoder_->Finish(); }

absl::StatusOr<v1::Model> LoadModel(const std::string& path) {
  ModelReader reader;
  HB_RETURN_IF_ERROR(ReadFileInChunks(
      path, [&](std::string_view chunk) { return WithContext(reader.Add(chunk), path); }));
  absl::StatusOr<v1::Model> model = reader.Finish();
  if (!model.ok()) return WithContext(model.status(), path);
  return model;
}

}  // namespace hornbeam
