#pragma once

// For a model that takes pictures of `channels` channels (1, 3 or 4), on a picture that may have others.

#include <functional>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// Float [H, W, channels]: grey is repeated, colour becomes luma, a missing alpha is 1.
Tensor with_channels(const Tensor& picture, int channels);

/// Whether a result is a picture of the kind that the model took, or in colour. Any other may be a mask.
bool takes_unseen_channels(const Value& result, int channels);

/// Puts back on such a result what the model could not see of `input`: its fourth channel; and the colour,
/// when it made a larger grey picture from the luma. If there is any, it asks for the result's `placement`.
Tensor with_unseen_channels(const Value& result, const Value& input, int channels,
                            const std::function<Placement()>& placement);

}  // namespace tessera::pipeline
