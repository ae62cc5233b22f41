// Decodes any bytes as libonnx does, loads them as a model, and lowers it to ops on inputs of its declared
// shapes. The host computes what follows from constants. No GL call is made.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <random>

#include <tessera/unstable/model.hpp>

#include "ops/model/onnx/messages.hpp"
#include "tests/fuzz/folder.hpp"

namespace {

/// Changes one number, type or wire of a model. A change of bytes would seldom leave a message that parses.
class ModelMutator {
 public:
  explicit ModelMutator(unsigned seed) : random_(seed) {}

  void mutate(onnx::ModelProto& model) {
    onnx::GraphProto& graph = *model.mutable_graph();
    if (one_in(16) && model.opset_import_size() > 0) {
      any_of(*model.mutable_opset_import()).set_version(below(24));
    } else if (one_in(2) && graph.initializer_size() > 0) {
      mutate(any_of(*graph.mutable_initializer()));
    } else if (one_in(3) && graph.input_size() > 0) {
      mutate(*any_of(*graph.mutable_input()).mutable_type()->mutable_tensor_type());
    } else if (graph.node_size() > 0) {
      mutate(any_of(*graph.mutable_node()));
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  template <class List>
  typename List::value_type& any_of(List& list) {
    return list[below(static_cast<int>(list.size()))];
  }

  std::int64_t integer() {
    std::array<std::int64_t, 8> edges{-4,        16'000,    46'341,    1 << 30,
                                      INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return one_in(2) ? any_of(edges) : below(6) - 1;
  }

  float real() {
    std::array<float, 9> edges{0, -1, 0.5F, 3, 1e-40F, 3e9F, 1e30F, INFINITY, NAN};
    return any_of(edges);
  }

  /// Drops the last entry, or gives a new or an old one to be set.
  template <class List, class Set>
  void change(List& list, const Set& set) {
    if (!list.empty() && one_in(6)) return list.RemoveLast();
    set(list.empty() || one_in(6) ? *list.Add() : any_of(list));
  }

  void mutate(onnx::TensorProto& tensor) {
    const int count = tensor.int64_data_size() + tensor.float_data_size();
    if (tensor.int64_data_size() > 0) {
      change(*tensor.mutable_int64_data(), [&](auto& entry) { entry = integer(); });
    } else if (tensor.float_data_size() > 0) {
      change(*tensor.mutable_float_data(), [&](auto& entry) { entry = real(); });
    }
    if (const int now = tensor.int64_data_size() + tensor.float_data_size(); now != count) {
      tensor.clear_dims();
      tensor.add_dims(now);
    }
  }

  void mutate(onnx::TypeProto::Tensor& type) {
    if (one_in(4)) return type.set_elem_type(below(12));
    change(*type.mutable_shape()->mutable_dim(), [&](auto& axis) { axis.set_dim_value(integer()); });
  }

  void mutate(onnx::NodeProto& node) {
    if (node.attribute_size() == 0 || one_in(6)) {
      const std::string wire = node.input_size() == 0 || one_in(3) ? "" : any_of(*node.mutable_input());
      return change(*(one_in(4) ? node.mutable_output() : node.mutable_input()),
                    [&](auto& name) { name = wire; });
    }
    onnx::AttributeProto& attribute = any_of(*node.mutable_attribute());
    if (attribute.has_i()) attribute.set_i(integer());
    if (attribute.has_f()) attribute.set_f(real());
    if (attribute.has_t()) mutate(*attribute.mutable_t());
    if (attribute.ints_size() > 0) change(*attribute.mutable_ints(), [&](auto& entry) { entry = integer(); });
  }

  std::minstd_rand random_;
};

namespace proto = tessera::models::detail::proto;

bool same(std::string_view ours, const std::string& theirs) { return ours == theirs; }
bool same(std::int64_t ours, std::int64_t theirs) { return ours == theirs; }
bool same(float ours, float theirs) { return std::bit_cast<int>(ours) == std::bit_cast<int>(theirs); }
bool same(const proto::Tensor& ours, const onnx::TensorProto& theirs);
bool same(const proto::ValueInfo& ours, const onnx::ValueInfoProto& theirs);
bool same(const proto::Attribute& ours, const onnx::AttributeProto& theirs);
bool same(const proto::Node& ours, const onnx::NodeProto& theirs);
bool same(const proto::Graph& ours, const onnx::GraphProto& theirs);
bool same(const proto::Opset& ours, const onnx::OperatorSetIdProto& theirs) {
  return ours.domain == theirs.domain() && ours.version == theirs.version();
}
bool same(const proto::Function& ours, const onnx::FunctionProto& theirs);

template <class Ours, class Theirs>
bool same_list(const Ours& ours, const Theirs& theirs) {
  return std::ranges::equal(ours, theirs, [](const auto& a, const auto& b) { return same(a, b); });
}

template <class T, class Theirs>
bool same_elements(const proto::Tensor& ours, tessera::models::detail::ElementType type,
                   const Theirs& theirs) {
  std::string storage;
  return proto::typed_data(ours, type, storage) ==
         std::string_view(reinterpret_cast<const char*>(theirs.data()), theirs.size() * sizeof(T));
}

bool same(const proto::Tensor& ours, const onnx::TensorProto& theirs) {
  using enum tessera::models::detail::ElementType;
  return ours.name == theirs.name() && same_list(ours.dims, theirs.dims()) &&
         static_cast<int>(ours.data_type.value_or(Undefined)) == theirs.data_type() &&
         ours.raw_data.value_or("") == theirs.raw_data() &&
         same_elements<float>(ours, Float32, theirs.float_data()) &&
         same_elements<double>(ours, Float64, theirs.double_data()) &&
         same_elements<std::int32_t>(ours, Int32, theirs.int32_data()) &&
         same_elements<std::int64_t>(ours, Int64, theirs.int64_data());
}

bool same(const proto::ValueInfo& ours, const onnx::ValueInfoProto& theirs) {
  return ours.name == theirs.name();
}

bool same(const proto::Attribute& ours, const onnx::AttributeProto& theirs) {
  return ours.name == theirs.name() && ours.ref_attr_name == theirs.ref_attr_name() &&
         same(ours.f.value_or(0), theirs.f()) && ours.i.value_or(0) == theirs.i() &&
         ours.s.value_or("") == theirs.s() && same_list(ours.floats, theirs.floats()) &&
         same_list(ours.ints, theirs.ints()) && same_list(ours.strings, theirs.strings()) &&
         (ours.t ? same(*ours.t, theirs.t()) : !theirs.has_t()) &&
         (ours.g ? same(*ours.g, theirs.g()) : !theirs.has_g());
}

bool same(const proto::Node& ours, const onnx::NodeProto& theirs) {
  return ours.name == theirs.name() && ours.op_type == theirs.op_type() && ours.domain == theirs.domain() &&
         same_list(ours.input, theirs.input()) && same_list(ours.output, theirs.output()) &&
         same_list(ours.attribute, theirs.attribute());
}

bool same(const proto::Graph& ours, const onnx::GraphProto& theirs) {
  return same_list(ours.node, theirs.node()) && same_list(ours.initializer, theirs.initializer()) &&
         same_list(ours.input, theirs.input()) && same_list(ours.output, theirs.output());
}

bool same(const proto::Function& ours, const onnx::FunctionProto& theirs) {
  return ours.name == theirs.name() && ours.domain == theirs.domain() &&
         same_list(ours.input, theirs.input()) && same_list(ours.output, theirs.output()) &&
         same_list(ours.node, theirs.node()) && same_list(ours.opset_import, theirs.opset_import());
}

/// Where both take the bytes, they must have read the same. Each looks into fields that the other passes
/// over, so either may refuse alone; but what libonnx writes again, without the fields that it does not know,
/// is whole.
void compare_with_libonnx(std::string_view bytes) {
  onnx::ModelProto theirs;
  if (!theirs.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  const auto agrees = [&](const proto::Model& ours) {
    return ours.ir_version.value_or(0) == theirs.ir_version() &&
           same_list(ours.opset_import, theirs.opset_import()) &&
           same_list(ours.functions, theirs.functions()) &&
           (ours.graph ? same(*ours.graph, theirs.graph()) : !theirs.has_graph());
  };
  if (proto::Model ours; proto::decode(bytes, ours) && !agrees(ours)) std::abort();
  theirs.DiscardUnknownFields();
  const std::string rewritten = theirs.SerializeAsString();
  if (proto::Model ours; !proto::decode(rewritten, ours) || !agrees(ours)) std::abort();
}

/// Holds the external weights of the seed that has some.
std::string folder_of_weights() {
  static const tessera::testing::FuzzFolder folder;
  std::ofstream(folder.path + "/weights") << std::string(64, '?');
  return folder.path;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  onnx::ModelProto model;
  if (seed % 3 == 0 || !model.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  ModelMutator(seed).mutate(model);
  return model.SerializeAsString().copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const tessera::Engine engine = tessera::Engine::headless();
  static const std::string folder = folder_of_weights();
  try {
    compare_with_libonnx({reinterpret_cast<const char*>(data), size});
    const tessera::models::Model model =
        tessera::models::Model::parse(std::as_bytes(std::span(data, size)), folder);
    std::vector<tessera::Tensor> inputs;
    for (const tessera::models::Port& port : model.inputs()) {
      tessera::Shape shape;
      for (const tessera::models::Dimension& axis :
           port.shape.value_or(std::vector<tessera::models::Dimension>{}))
        shape.push_back(axis.size.value_or(2));
      inputs.push_back(engine.input(shape, port.dtype));
    }
    const tessera::models::Network network(engine, model);
    static_cast<void>(network.apply_counted(inputs));
    if (!inputs.empty())
      static_cast<void>(tessera::unstable::receptive_field(network, inputs[0].shape(), -2, -1));
  } catch (const tessera::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
