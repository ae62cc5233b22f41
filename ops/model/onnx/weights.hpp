#pragma once

#include <set>
#include <string>
#include <vector>

#include "ops/model/files.hpp"
#include "ops/model/onnx/messages.hpp"

namespace tessera::models::detail {

/// Decodes the tensors of one file. One of a type that cannot be loaded gives a value that is `unsupported`.
class WeightReader {
 public:
  explicit WeightReader(const Source& source) : source_(source) {}

  Value dense(const proto::Tensor& tensor);
  Value sparse(const proto::SparseTensor& tensor);
  /// In the dtype that holds its type. Throws if there is none.
  Array array(const proto::Tensor& tensor);

  /// Those that were read so far.
  [[nodiscard]] const std::set<std::string>& external_files() const { return external_files_; }

 private:
  /// Checks their size, and then copies them if they are wanted.
  Bytes stored_bytes(const proto::Tensor& tensor, const Shape& shape, ElementType type, bool is_wanted);

  const Source& source_;
  std::set<std::string> external_files_;
  SparseBudget sparse_budget_;
};

}  // namespace tessera::models::detail
