#include "client/onnx/graph.h"

#include "absl/strings/str_cat.h"

namespace hornbeam {
namespace {

void Describe(const std::string& name, onnx::TensorProto::DataType type, const Shape64& shape,
              onnx::ValueInfoProto& info) {
  info.set_name(name);
  onnx::TypeProto::Tensor& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  for (const int64_t size : shape) tensor.mutable_shape()->add_dim()->set_dim_value(size);
}

}  // namespace

onnx::AttributeProto& Graph::Node::Add(const char* name, onnx::AttributeProto::AttributeType type) {
  onnx::AttributeProto& attribute = *node_->add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

Graph::Node Graph::Node::With(const char* name, int64_t value) {
  Add(name, onnx::AttributeProto::INT).set_i(value);
  return *this;
}

Graph::Node Graph::Node::With(const char* name, const std::vector<int64_t>& values) {
  Add(name, onnx::AttributeProto::INTS).mutable_ints()->Assign(values.begin(), values.end());
  return *this;
}

Graph::Node Graph::Node::With(const char* name, const std::vector<std::string>& values) {
  Add(name, onnx::AttributeProto::STRINGS).mutable_strings()->Assign(values.begin(), values.end());
  return *this;
}

Graph::Node Graph::Node::With(const char* name, const std::vector<const char*>& values) {
  auto& strings = *Add(name, onnx::AttributeProto::STRINGS).mutable_strings();
  strings.Reserve(values.size());
  for (const char* value : values) strings.Add(value);
  return *this;
}

Graph::Node Graph::Node::With(const char* name, onnx::TensorProto tensor) {
  *Add(name, onnx::AttributeProto::TENSOR).mutable_t() = std::move(tensor);
  return *this;
}

Value Graph::NewName() { return absl::StrCat(prefix_, names_++); }

Value Graph::AddInput(const std::string& name, onnx::TensorProto::DataType type,
                      const Shape64& shape) {
  Describe(name, type, shape, *graph_.add_input());
  return name;
}

void Graph::AddOutput(const std::string& name, onnx::TensorProto::DataType type,
                      const Shape64& shape, const Value& value) {
  Describe(name, type, shape, *graph_.add_output());
  Op("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, name);
}

Graph::Node Graph::Op(const char* type, const std::vector<Value>& inputs) {
  onnx::NodeProto& node = *graph_.add_node();
  node.set_op_type(type);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  node.add_output(NewName());
  return Node(node);
}

Graph::Node Graph::MlOp(const char* type, const std::vector<Value>& inputs) {
  const Node node = Op(type, inputs);
  graph_.mutable_node()->rbegin()->set_domain("ai.onnx.ml");
  return node;
}

Value Graph::AddConstant(onnx::TensorProto tensor) {
  tensor.set_name(NewName());
  return (*graph_.add_initializer() = std::move(tensor)).name();
}

}  // namespace hornbeam
