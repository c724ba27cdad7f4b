#include "tests/fuzz/mutator.h"

#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "google/protobuf/reflection.h"

namespace hornbeam {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

template <typename T>
T Changed(T value, Random& random) {
  using Limits = std::numeric_limits<T>;
  const T edges[] = {0,
                     1,
                     static_cast<T>(-1),
                     Limits::max(),
                     Limits::lowest(),
                     Limits::min(),
                     Limits::infinity(),
                     Limits::quiet_NaN(),
                     static_cast<T>(random.Below(40))};
  if (std::is_same_v<T, bool> || random.Below(2) == 0) return edges[random.Below(std::size(edges))];
  LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&value), sizeof value, sizeof value);
  return value;
}

std::string Changed(std::string text, Random& random) {
  const size_t size = text.size();
  text.resize(size + (size == 0 || random.Below(2) == 0 ? 16 : 0));
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  return text;
}

template <typename T, typename Get, typename Set>
void MutateValue(Message& message, const FieldDescriptor* field, Random& random, Get get, Set set) {
  const Reflection& reflection = *message.GetReflection();
  if (!field->is_repeated()) {
    return (reflection.*set)(&message, field,
                             Changed(T((reflection.*get)(message, field)), random));
  }
  const auto values = reflection.GetMutableRepeatedFieldRef<T>(&message, field);
  if (values.empty() || random.Below(8) == 0) values.Add(T());
  const int index = static_cast<int>(random.Below(values.size()));
  values.Set(index, Changed(values.Get(index), random));
}

Message& PickPart(Message& message, const FieldDescriptor* field, Random& random) {
  const Reflection& reflection = *message.GetReflection();
  if (!field->is_repeated()) return *reflection.MutableMessage(&message, field);
  const int size = reflection.FieldSize(message, field);
  if (size == 0 || random.Below(16) == 0) return *reflection.AddMessage(&message, field);
  return *reflection.MutableRepeatedMessage(&message, field, static_cast<int>(random.Below(size)));
}

const FieldDescriptor* PickField(const Message& message, Random& random) {
  std::vector<const FieldDescriptor*> present;
  message.GetReflection()->ListFields(message, &present);
  if (!present.empty() && random.Below(4) != 0) return present[random.Below(present.size())];
  const int count = message.GetDescriptor()->field_count();
  return count == 0 ? nullptr
                    : message.GetDescriptor()->field(static_cast<int>(random.Below(count)));
}

}  // namespace

void Mutate(Message& message, Random& random) {
  const FieldDescriptor* field = PickField(message, random);
  if (field == nullptr) return;
  const Reflection& reflection = *message.GetReflection();
  if (random.Below(16) == 0) {
    const bool has_several = field->is_repeated() && reflection.FieldSize(message, field) > 1;
    return has_several ? reflection.RemoveLast(&message, field)
                       : reflection.ClearField(&message, field);
  }
  using R = Reflection;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return MutateValue<int32_t>(message, field, random, &R::GetInt32, &R::SetInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return MutateValue<int64_t>(message, field, random, &R::GetInt64, &R::SetInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return MutateValue<uint32_t>(message, field, random, &R::GetUInt32, &R::SetUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return MutateValue<uint64_t>(message, field, random, &R::GetUInt64, &R::SetUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return MutateValue<float>(message, field, random, &R::GetFloat, &R::SetFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return MutateValue<double>(message, field, random, &R::GetDouble, &R::SetDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return MutateValue<bool>(message, field, random, &R::GetBool, &R::SetBool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return MutateValue<int32_t>(message, field, random, &R::GetEnumValue, &R::SetEnumValue);
    case FieldDescriptor::CPPTYPE_STRING:
      return MutateValue<std::string>(
          message, field, random, &R::GetString,
          static_cast<void (R::*)(Message*, const FieldDescriptor*, std::string) const>(
              &R::SetString));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return Mutate(PickPart(message, field, random), random);
  }
}

}  // namespace hornbeam
