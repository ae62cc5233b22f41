#pragma once

// ONNX's protobuf messages. They are slow to compile, so only the reader's files see them.

#include <onnx/onnx_pb.h>

#include <string>

namespace tessera::onnx::detail {

namespace proto = ::ONNX_NAMESPACE;

inline bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// As `Node::type` has it.
inline std::string qualified(const std::string& domain, const std::string& name) {
  return is_default_domain(domain) ? name : domain + "." + name;
}

}  // namespace tessera::onnx::detail
