#include <algorithm>
#include <cstring>

#include "engine/run/evaluate.hpp"
#include "tex_util/elements.hpp"
#include "tex_util/require.hpp"

namespace tessera {

/// For each real part of a tensor, either its host values or their download.
struct detail::ReadbackState {
  struct Part {
    std::shared_ptr<const Array> values;
    std::shared_ptr<Download> download;
    std::shared_ptr<Download> fault;
  };

  std::shared_ptr<Core> core;
  Shape shape;
  DType dtype = DType::Float32;
  std::vector<Part> parts;
};

namespace {

using detail::Access;
using detail::Gpu;
using detail::NodePtr;

/// Fills `values` through `read(part, dtype, bytes)`, which reads one real part.
template <class Read>
void read_parts(DType dtype, std::span<std::byte> values, const Read& read) {
  if (dtype != DType::Complex64) return read(0, dtype, values);
  std::vector<std::byte> reals(values.size() / 2);
  for (std::size_t part = 0; part < 2; ++part) {
    read(part, DType::Float32, reals);
    for (std::size_t byte = 0; byte < reals.size(); byte += sizeof(float)) {
      std::memcpy(&values[2 * byte + part * sizeof(float)], &reals[byte], sizeof(float));
    }
  }
}

void require_room(const Shape& shape, DType dtype, std::span<std::byte> bytes) {
  const std::uint64_t needed = bytes_of(shape, dtype);
  require(bytes.size() == needed, "read: {} {} needs {} bytes, but got {}", dtype, shape, needed,
          bytes.size());
}

bool is_read_from_host(const NodePtr& part, const ReadOptions& options) {
  return part->host && (!options.through_rgba8 || part->storages.empty());
}

/// Starts to download the fault of a part that has been evaluated, if it has one.
std::shared_ptr<detail::Download> download_fault(Gpu& gpu, const NodePtr& part) {
  if (!part->fault) return nullptr;
  return gpu.transfers.start_download(readable_storage(core_of(*part), part->fault, {}));
}

/// Waits for such a download, and throws what it tells of.
void report_fault(detail::Core& core, Gpu& gpu, const std::shared_ptr<detail::Download>& fault) {
  if (!fault) return;
  std::int32_t number = 0;
  gpu.transfers.finish_download(*fault, DType::Int32, std::as_writable_bytes(std::span(&number, 1)));
  core.fault_messages().report(number);
}

/// Computes the parts of a complex tensor together, so that they share their common work.
void evaluate_pending_parts(const Tensor& tensor) {
  if (tensor.dtype() == DType::Complex64 && tensor.residence() == Residence::Pending) tensor.eval();
}

}  // namespace

void Tensor::read_into(std::span<std::byte> bytes, const ReadOptions& options) const {
  detail::Core& core = core_of(*Access::node(*this));
  core.require_open();
  require_room(shape(), dtype(), bytes);
  if (bytes.empty()) return;
  const std::vector<NodePtr> parts = real_nodes(node_);
  evaluate_pending_parts(*this);
  read_parts(dtype(), bytes, [&](std::size_t part, DType real, std::span<std::byte> values) {
    if (is_read_from_host(parts[part], options)) {
      std::copy(parts[part]->host->bytes.begin(), parts[part]->host->bytes.end(), values.begin());
    } else {
      core.call([&](Gpu& gpu) {
        const detail::Storage storage = readable_storage(core, parts[part], options);
        report_fault(core, gpu, download_fault(gpu, parts[part]));
        gpu.transfers.download(storage, real, values);
      });
    }
  });
}

Array Tensor::read_array(const ReadOptions& options) const {
  // First, so that a result past the budget is refused before the host makes room for it.
  if (residence() == Residence::Pending) eval();
  Array values = Array::zeros(shape(), dtype());
  read_into(values.bytes, options);
  return values;
}

Readback Tensor::read_async(const ReadOptions& options) const {
  const std::shared_ptr<detail::Core> core = core_of(*Access::node(*this)).shared();
  core->require_open();
  auto state = std::make_shared<detail::ReadbackState>(detail::ReadbackState{core, shape(), dtype()});
  evaluate_pending_parts(*this);
  for (const NodePtr& part : real_nodes(node_)) {
    if (is_read_from_host(part, options)) {
      state->parts.push_back({.values = part->host});
    } else if (!part->is_empty()) {
      core->call([&](Gpu& gpu) {
        state->parts.push_back(
            {.download = gpu.transfers.start_download(readable_storage(*core, part, options)),
             .fault = download_fault(gpu, part)});
      });
    }
  }
  return Access::readback(std::move(state));
}

bool Readback::ready() const {
  const detail::ReadbackState& state = Access::state(*this);
  bool arrived = true;
  state.core->call([&](Gpu& gpu) {
    arrived = std::ranges::all_of(state.parts, [&](const auto& part) {
      // A fault follows its values.
      return !part.download || gpu.transfers.has_arrived(part.fault ? *part.fault : *part.download);
    });
  });
  return arrived;
}

Array Readback::get() const {
  const detail::ReadbackState& state = Access::state(*this);
  Array array = Array::zeros(state.shape, state.dtype);
  get_into(array.bytes);
  return array;
}

void Readback::get_into(std::span<std::byte> bytes) const {
  const detail::ReadbackState& state = Access::state(*this);
  require_room(state.shape, state.dtype, bytes);
  state.core->call([&](Gpu& gpu) {
    if (bytes.empty()) return;
    read_parts(state.dtype, bytes, [&](std::size_t part, DType real, std::span<std::byte> values) {
      if (state.parts[part].download) {
        report_fault(*state.core, gpu, state.parts[part].fault);
        gpu.transfers.finish_download(*state.parts[part].download, real, values);
      } else {
        const std::vector<std::byte>& held = state.parts[part].values->bytes;
        std::copy(held.begin(), held.end(), values.begin());
      }
    });
  });
}

}  // namespace tessera
