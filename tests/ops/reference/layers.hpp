#pragma once

// More of the reference of ops.hpp: attention, regions and the rarer layers.

#include <tessera/ops/attention.hpp>
#include <tessera/ops/resample.hpp>

#include "tests/ops/reference/ops.hpp"

namespace tessera::reference {

struct AttentionOptions {
  Tensor mask = 1;
  Tensor bias = 0;
  bool causal = false;
  std::int64_t past = 0;
  std::optional<double> scale;
  double softcap = 0;
};

Tensor attention_scores(const Tensor& queries, const Tensor& keys, const AttentionOptions& options = {});
Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options = {});
Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const RotaryOptions& options = {});

struct RoiOptions {
  std::int64_t height = 1;
  std::int64_t width = 1;
  Tensor pictures = 0;
  double scale = 1;
  std::int64_t samples = 0;  ///< These three only for `roi_align`.
  bool aligned = true;
  RoiPooling pooling = RoiPooling::Average;
  bool channels_last = false;
};

Tensor roi_align(const Tensor& input, const Tensor& boxes, const RoiOptions& options);
Tensor roi_pool(const Tensor& input, const Tensor& boxes, const RoiOptions& options);
Tensor affine_grid(const Tensor& matrices, const Sizes& sizes, const AffineGridOptions& options = {});

struct DeformConvOptions {
  Tensor mask = 1;
  Tensor bias = 0;
  Sizes stride;
  std::vector<Padding> padding;
  Sizes dilation;
  std::int64_t groups = 1;
  bool channels_last = false;
};

Tensor deform_conv(const Tensor& input, const Tensor& weights, const Tensor& offsets,
                   const DeformConvOptions& options = {});
Tensor col2im(const Tensor& x, const Sizes& sizes, const Sizes& window, const Col2ImOptions& options = {});
Tensor lp_pool(const Tensor& input, const Sizes& window, double p, const PoolOptions& options = {});
Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, const SequenceOptions& options = {});

}  // namespace tessera::reference
