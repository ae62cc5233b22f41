#pragma once

// How convolution and pooling slide over [N, spatial..., C].

#include <tessera/ops/nn.hpp>

#include "ops/model/operator.hpp"

namespace tessera::models::detail::tflite {

/// An option for each spatial axis of the first input: "stride" stands for stride_h and stride_w.
Integers spatial_option(const Call& call, std::string_view name, std::int64_t otherwise = 0);
/// Whether the padding is SAME, and not VALID.
bool pads_to_same(const Call& call);
PoolOptions pooling_options(const Call& call);

}  // namespace tessera::models::detail::tflite
