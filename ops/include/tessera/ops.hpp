#pragma once

/// @file
/// Includes the engine and every op.
///
/// @see operand.hpp for the rules that all ops share.

#include <tessera/engine.hpp>
#include <tessera/ops/attention.hpp>
#include <tessera/ops/colour.hpp>
#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/detection.hpp>
#include <tessera/ops/draw.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/filters.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/kernel.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/quantization.hpp>
#include <tessera/ops/random.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/resample.hpp>
#include <tessera/ops/selection.hpp>
#include <tessera/ops/signal.hpp>
#include <tessera/ops/sorting.hpp>
#include <tessera/ops/warp.hpp>
