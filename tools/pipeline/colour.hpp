#pragma once

#include <functional>
#include <vector>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// Runs a model that takes pictures of `channels` channels (1, 3 or 4) on a picture that may have others.
/// `model` gets float [H, W, channels]: grey is repeated, colour becomes luma, a missing alpha is 1.
///
/// What the model could not see is put back on its picture results, resized to fit: the colour, when it made
/// a larger grey picture from the luma; and the alpha, when it made a picture of the kind that it took.
std::vector<Value> apply_to_channels(const Tensor& picture, int channels,
                                     const std::function<std::vector<Value>(const Tensor&)>& model);

}  // namespace tessera::pipeline
