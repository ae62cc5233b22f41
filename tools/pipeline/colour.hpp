#pragma once

// For a model that takes pictures of `channels` channels (1, 3 or 4), on a picture that may have others.

#include <functional>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// Float [H, W, channels]: grey is repeated, colour becomes luma, a missing alpha is 1.
Tensor with_channels(const Tensor& picture, int channels);

/// Puts back on a result what the model could not see of `picture`: the colour, when it made a larger grey
/// picture from the luma; and the alpha, when it made a picture of the kind that it took. If there is any, it
/// asks for the result's `placement`.
Tensor with_unseen_channels(const Value& result, const Tensor& picture, int channels,
                            const std::function<Placement()>& placement);

}  // namespace tessera::pipeline
