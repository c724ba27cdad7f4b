// Builds an ONNX graph one operation at a time. A value is its name.
#pragma once

#include <onnx/onnx_pb.h>

#include <bit>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hornbeam {

using Value = std::string;
using Shape64 = std::vector<int64_t>;

template <typename T>
constexpr onnx::TensorProto::DataType ElementType() {
  if (std::is_same_v<T, double>) return onnx::TensorProto::DOUBLE;
  if (std::is_same_v<T, float>) return onnx::TensorProto::FLOAT;
  return std::is_same_v<T, int64_t> ? onnx::TensorProto::INT64 : onnx::TensorProto::STRING;
}

// Of one dimension, unless `shape` is given.
template <typename T>
onnx::TensorProto Tensor(const std::vector<T>& values, const Shape64& shape = {}) {
  onnx::TensorProto tensor;
  tensor.set_data_type(ElementType<T>());
  tensor.mutable_dims()->Assign(shape.begin(), shape.end());
  if (shape.empty()) tensor.add_dims(values.size());
  if constexpr (std::is_same_v<T, std::string>) {
    tensor.mutable_string_data()->Assign(values.begin(), values.end());
  } else {
    static_assert(std::endian::native == std::endian::little);
    tensor.mutable_raw_data()->append(reinterpret_cast<const char*>(values.data()),
                                      values.size() * sizeof(T));
  }
  return tensor;
}

class Graph {
 public:
  // An operation that has been added. It stands for its first output.
  class Node {
   public:
    explicit Node(onnx::NodeProto& node) : node_(&node) {}

    Node With(const char* name, int64_t value);
    Node With(const char* name, const std::vector<int64_t>& values);
    Node With(const char* name, const std::vector<std::string>& values);
    Node With(const char* name, const std::vector<const char*>& values);
    Node With(const char* name, onnx::TensorProto tensor);
    // NOLINTNEXTLINE(google-explicit-constructor): so that operations nest.
    operator Value() const { return node_->output(0); }

   private:
    onnx::AttributeProto& Add(const char* name, onnx::AttributeProto::AttributeType type);

    onnx::NodeProto* node_;
  };

  // Every inner value's name starts with `prefix`.
  Graph(onnx::GraphProto& graph, std::string prefix) : graph_(graph), prefix_(std::move(prefix)) {}

  // `shape` follows the first dimension, which counts the rows.
  Value AddInput(const std::string& name, onnx::TensorProto::DataType type, const Shape64& shape);
  void AddOutput(const std::string& name, onnx::TensorProto::DataType type, const Shape64& shape,
                 const Value& value);

  Node Op(const char* type, const std::vector<Value>& inputs);
  // From the domain ai.onnx.ml.
  Node MlOp(const char* type, const std::vector<Value>& inputs);

  template <typename T>
  Value Constant(const std::vector<T>& values, const Shape64& shape = {}) {
    return AddConstant(Tensor(values, shape));
  }
  Value Number(double value) { return Constant<double>({value}); }
  Value Integer(int64_t value) { return Constant<int64_t>({value}); }

  template <typename T>
  Value Cast(const Value& value) {
    return Op("Cast", {value}).With("to", ElementType<T>());
  }
  // Of [rows, n] values.
  Value SideBySide(const std::vector<Value>& values) {
    return Op("Concat", values).With("axis", 1);
  }
  Value Columns(const Value& value, const std::vector<int64_t>& columns) {
    return Op("Gather", {value, Constant(columns)}).With("axis", 1);
  }
  // The position of each row's largest, the first of equals: [rows, n] to [rows].
  Value Largest(const Value& value) {
    return Op("ArgMax", {value}).With("axis", 1).With("keepdims", 0);
  }
  // [rows, 1] to [rows].
  Value Flat(const Value& value) { return Op("Squeeze", {value, Integer(1)}); }

 private:
  Value NewName();
  Value AddConstant(onnx::TensorProto tensor);

  onnx::GraphProto& graph_;
  const std::string prefix_;
  int64_t names_ = 0;
};

}  // namespace hornbeam
