#include "engine/gl/binary_store.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include <tessera/error.hpp>
#include <tessera/unstable/output_file.hpp>

namespace tessera::gl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".tessera-program";

/// In this machine's byte order, as the binary that follows it is.
struct Header {
  bool operator==(const Header&) const = default;

  std::array<char, 8> magic{'T', 'E', 'S', 'S', 'P', 'R', 'O', 'G'};
  std::uint32_t version = 1;
  std::uint32_t format = 0;
  BinaryKey key;
  std::uint64_t checksum = 0;
};

Header header_for(const BinaryKey& key, std::uint32_t format, std::string_view bytes) {
  return {.format = format, .key = key, .checksum = XXH3_64bits_withSeed(bytes.data(), bytes.size(), format)};
}

}  // namespace

BinaryKey BinaryKey::of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

std::string encode_binary_file(const BinaryKey& key, const Binary& binary) {
  const Header header = header_for(key, binary.format, binary.bytes);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + binary.bytes;
}

std::optional<Binary> decode_binary_file(const BinaryKey& key, std::string_view file) {
  Header header;
  if (file.size() <= sizeof header) return std::nullopt;
  std::memcpy(&header, file.data(), sizeof header);
  const std::string_view bytes = file.substr(sizeof header);
  if (header != header_for(key, header.format, bytes)) return std::nullopt;
  return Binary{header.format, std::string(bytes)};
}

BinaryStore::BinaryStore(std::string folder, std::uintmax_t budget_bytes)
    : folder_(std::move(folder)), budget_bytes_(budget_bytes) {}

std::string BinaryStore::path_of(const BinaryKey& key) const {
  return fmt::format("{}/{:016x}{:016x}{}", folder_, key.high, key.low, extension);
}

std::optional<Binary> BinaryStore::load(const BinaryKey& key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size > budget_bytes_) return std::nullopt;
  std::string file(size, '\0');
  std::ifstream(path, std::ios::binary).read(file.data(), static_cast<std::streamsize>(size));
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return decode_binary_file(key, file);
}

void BinaryStore::store(const BinaryKey& key, const Binary& binary) {
  const std::string file = encode_binary_file(key, binary);
  // Measuring the folder for each file would be slow, so room is made for many at a time.
  const std::uintmax_t batch_bytes = budget_bytes_ / 8;
  if (file.size() > batch_bytes) return;
  std::error_code error;
  if (file.size() > room_bytes_) {
    fs::create_directories(folder_, error);
    shrink_to(budget_bytes_ - batch_bytes);
    room_bytes_ = batch_bytes;
  }
  room_bytes_ -= file.size();

  try {
    unstable::write_file(path_of(key), std::as_bytes(std::span(file)), unstable::Durability::Cached);
  } catch (const Error&) {
    // A cache that cannot be written only costs time.
    room_bytes_ += file.size();
  }
}

void BinaryStore::shrink_to(std::uintmax_t size_bytes) const {
  struct File {
    fs::file_time_type used;
    std::uintmax_t size_bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    // What a killed writer left ages out too.
    const std::string name = entry->path().filename().string();
    if (!name.ends_with(extension) && !(name.starts_with(".tessera-") && name.ends_with(".part"))) continue;
    std::error_code vanished;
    File file{entry->last_write_time(vanished), entry->file_size(vanished), entry->path()};
    if (!vanished) files.push_back(std::move(file));
  }
  std::ranges::sort(files, std::ranges::greater(), &File::used);
  std::uintmax_t total_bytes = 0;
  for (const File& file : files) {
    total_bytes += file.size_bytes;
    if (total_bytes > size_bytes) fs::remove(file.path, error);
  }
}

}  // namespace tessera::gl
