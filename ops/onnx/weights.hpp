#pragma once

#include <string>
#include <vector>

#include "ops/onnx/graph.hpp"
#include "ops/onnx/messages.hpp"

namespace tessera::onnx::detail {

/// Decodes the tensors of one file. One of a type that cannot be loaded gives a value that is `unsupported`.
class WeightReader {
 public:
  explicit WeightReader(const std::vector<std::string>& folders) : folders_(folders) {}

  Value dense(const proto::TensorProto& tensor);
  Value sparse(const proto::SparseTensorProto& tensor);

  /// Those that were read so far, each once.
  [[nodiscard]] const std::vector<std::string>& external_files() const { return external_files_; }

 private:
  std::string external_data(const proto::TensorProto& tensor, const Shape& shape, ElementType type);

  const std::vector<std::string>& folders_;
  std::vector<std::string> external_files_;
  std::int64_t sparse_elements_ = 0;
};

}  // namespace tessera::onnx::detail
