#include "ops/model/tflite/file.hpp"

namespace tessera::models::detail::tflite {
namespace {

constexpr std::uint32_t schema_version = 3;
constexpr std::uint64_t free_bytes = 16 << 20;
constexpr std::uint64_t most_growth = 8;

[[noreturn]] void refuse_damage(std::size_t size) {
  fail(ErrorCode::BadFormat, "the file is truncated or damaged: its {} bytes are not a whole TFLite model",
       size);
}

}  // namespace

File::File(const Source& source)
    : source_(source), start_(reinterpret_cast<const std::uint8_t*>(source.file.bytes().data())) {
  const std::size_t whole = source.file.bytes().size();
  const std::size_t size = std::min<std::size_t>(whole, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  if (reinterpret_cast<std::uintptr_t>(start_) % sizeof(std::uint64_t) != 0) {
    aligned_copy_.resize(size / sizeof(std::uint64_t) + 1);
    start_ = static_cast<const std::uint8_t*>(std::memcpy(aligned_copy_.data(), start_, size));
  }
  constexpr flatbuffers::uoffset_t deepest = 64;
  flatbuffers::Verifier verifier(start_, size, deepest, static_cast<flatbuffers::uoffset_t>(size));
  if (!schema::VerifyModelBuffer(verifier)) refuse_damage(whole);
  for (std::uint32_t i = 0; i < size_of(model().buffers()); ++i) {
    const schema::Buffer& buffer = *model().buffers()->Get(i);
    static_cast<void>(part(buffer.data(), buffer.offset(), buffer.size()));
  }
  if (model().version() != schema_version)
    fail(ErrorCode::Unsupported, "the file has version {} of TFLite's format, not 3", model().version());
}

std::string_view File::part(const List<std::uint8_t>* list, std::uint64_t offset, std::uint64_t size) const {
  const std::string_view bytes = source_.file.bytes();
  if (offset <= 1) return list == nullptr ? "" : bytes.substr(list->data() - start_, list->size());
  if (offset > bytes.size() || size > bytes.size() - offset) refuse_damage(bytes.size());
  return bytes.substr(offset, size);
}

std::string_view File::data_of(const schema::Tensor& tensor) const {
  if (tensor.buffer() == 0) return {};
  const schema::Buffer& buffer = entry(model().buffers(), tensor.buffer(), "buffer");
  return part(buffer.data(), buffer.offset(), buffer.size());
}

void File::spend(std::uint64_t bytes) {
  spent_bytes_ += bytes;
  const std::uint64_t size = source_.file.bytes().size();
  if (spent_bytes_ > free_bytes + most_growth * size) {
    fail(ErrorCode::LimitExceeded,
         "the model uses its subgraphs or its data so often that it passes the limit for a file of {} bytes",
         size);
  }
}

std::string File::text(const flatbuffers::String* string) {
  if (string == nullptr) return {};
  spend(string->size());
  return string->str();
}

}  // namespace tessera::models::detail::tflite
