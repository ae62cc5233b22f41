#pragma once

// Every op. Ops check their arguments and make no GL call; see `Tensor` for the thread rules.

#include <tessera/engine.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/draw.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/kernel.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/resample.hpp>
