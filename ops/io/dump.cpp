// The dump format, which docs/viewer.md defines: dump.json, and an .npy file for each tensor. Files are named
// by position, so no name from a plan or from an index ever reaches a path.

#include <tessera/dump.hpp>

#include <xxhash.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <tessera/unstable/files.hpp>
#include <tessera/unstable/recording.hpp>

#include "tex_util/require.hpp"

namespace tessera {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using unstable::Dump;
using unstable::Record;
using ReadFile = std::function<io::Bytes(const std::string&)>;

constexpr const char* index_name = "dump.json";
constexpr const char* format_name = "tessera-dump";
/// Only a change that would mislead older readers raises this: they pass over keys that they do not know.
constexpr std::int64_t format_version = 1;
constexpr std::array<std::string_view, 3> role_names = {"input", "pass", "output"};

std::string values_name(std::size_t position) { return fmt::format("{:04}.npy", position); }

std::string checksum(std::span<const std::byte> bytes) {
  return fmt::format("{:016x}", XXH64(bytes.data(), bytes.size(), 0));
}

json encode_record(const Record& record) {
  json entry = {{"role", role_names.at(static_cast<std::size_t>(record.role))},
                {"name", record.name},
                {"ops", record.ops},
                {"names", record.names},
                {"glsl", record.glsl},
                {"shape", std::vector(record.shape.begin(), record.shape.end())},
                {"layout", record.layout},
                {"float16_storage", record.float16_storage},
                {"texture_bytes", record.texture_bytes}};
  if (record.milliseconds) entry["milliseconds"] = *record.milliseconds;
  for (const auto& [name, position] : record.sources) {
    json& source = entry["sources"].emplace_back(json{{"name", name}});
    if (position) source["tensor"] = *position;
  }
  return entry;
}

/// The library would convert a negative or fractional number without a word.
std::int64_t decode_count(const json& value, std::string_view what) {
  if (!value.is_number_unsigned() || value.get<std::int64_t>() < 0) {
    fail(ErrorCode::BadFormat, "its {} is not a whole number of 0 or more", what);
  }
  return value.get<std::int64_t>();
}

Record decode_record(const json& entry, std::size_t position) {
  const auto role_name = entry.at("role").get<std::string>();
  const auto* role = std::ranges::find(role_names, role_name);
  if (role == role_names.end()) fail(ErrorCode::BadFormat, "'{}' is no role of a tensor", role_name);
  Record record{.role = static_cast<Record::Role>(role - role_names.begin()),
                .name = entry.at("name"),
                .ops = entry.at("ops"),
                .names = entry.at("names"),
                .glsl = entry.at("glsl"),
                .layout = entry.at("layout"),
                .float16_storage = entry.at("float16_storage"),
                .texture_bytes = static_cast<std::size_t>(decode_count(entry.at("texture_bytes"), "size"))};
  for (const json& size : entry.at("shape").get_ref<const json::array_t&>()) {
    record.shape.push_back(decode_count(size, "shape"));
  }
  static_cast<void>(record.shape.elements());  // Throws past the limit.
  if (entry.contains("milliseconds")) record.milliseconds = entry.at("milliseconds").get<double>();
  if (!entry.contains("sources")) return record;
  for (const json& source : entry.at("sources").get_ref<const json::array_t&>()) {
    record.sources.push_back({source.at("name")});
    if (!source.contains("tensor")) continue;
    const auto earlier = static_cast<std::size_t>(decode_count(source.at("tensor"), "source"));
    if (earlier >= position)
      fail(ErrorCode::BadFormat, "tensor {} reads tensor {}, which is not before it", position, earlier);
    record.sources.back().entry = earlier;
  }
  return record;
}

Array decode_values(const io::Bytes& file, const std::string& expected_checksum, const Shape& shape) {
  if (checksum(file) != expected_checksum) {
    fail(ErrorCode::BadFormat, "it does not match its checksum, so it was cut short or changed");
  }
  Array values = io::decode_npy(file);
  if (values.shape != shape || values.dtype == DType::Complex64) {
    fail(ErrorCode::BadFormat, "it holds {} {} where the index has a real {}", values.dtype, values.shape,
         shape);
  }
  return values;
}

/// Runs `decode`, and lays whatever goes wrong at the door of this file.
template <class Decode>
auto from_file(const std::string& name, const Decode& decode) {
  constexpr const char* damaged = "the dump is damaged at {}: {}. Copy or write it again";
  try {
    return decode();
  } catch (const json::exception& error) {
    fail(ErrorCode::BadFormat, damaged, name, error.what());
  } catch (const Error& error) {
    fail(ErrorCode::BadFormat, damaged, name, error.what());
  }
}

json decode_index(const ReadFile& read) {
  json index;
  const std::int64_t version = from_file(index_name, [&] {
    const io::Bytes bytes = read(index_name);
    index = json::parse(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    if (index.at("format").get<std::string>() != format_name) {
      fail(ErrorCode::BadFormat, "its format is not '{}'", format_name);
    }
    return decode_count(index.at("version"), "version");
  });
  if (version != format_version) {
    fail(ErrorCode::Unsupported,
         "the dump has format version {} and this release reads {}. Use a newer Tessera", version,
         format_version);
  }
  return index;
}

void make_empty_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  const bool empty = !error && fs::is_empty(folder, error);
  if (error) fail(ErrorCode::Io, "dump: cannot make the folder '{}': {}", folder, error.message());
  if (!empty) fail(ErrorCode::Io, "dump: the folder '{}' is not empty. Name a new one", folder);
}

}  // namespace

void io::dump(const std::string& folder, const Plan& plan, const std::vector<Argument>& arguments,
              const std::vector<Target>& targets) {
  make_empty_folder(folder);
  const unstable::Recording recording = unstable::record_step(plan, arguments, targets);
  std::vector<fs::path> written;
  try {
    json tensors = json::array();
    for (const auto& [record, tensor] : recording.entries) {
      json entry = encode_record(record);
      if (tensor) {
        const Bytes file = encode_npy(tensor.read_array());
        unstable::write_file(written.emplace_back(fs::path(folder) / values_name(tensors.size())), file);
        entry["xxh64"] = checksum(file);
      }
      tensors.push_back(std::move(entry));
    }
    const json index = {{"format", format_name},
                        {"version", format_version},
                        {"device", recording.device},
                        {"tensors", tensors}};
    // The index comes last, so that a dump cut short by a crash has none.
    const std::string text = index.dump(1, ' ', false, json::error_handler_t::replace) + '\n';
    unstable::write_file(fs::path(folder) / index_name, std::as_bytes(std::span(text)));
  } catch (...) {
    std::error_code ignored;
    for (const fs::path& path : written) fs::remove(path, ignored);
    throw;
  }
}

Dump unstable::decode_dump(const ReadFile& read) {
  const json index = decode_index(read);
  Dump dump;
  std::vector<std::optional<std::string>> checksums;
  from_file(index_name, [&] {
    dump.device = index.at("device");
    for (const json& entry : index.at("tensors").get_ref<const json::array_t&>()) {
      dump.entries.push_back({decode_record(entry, dump.entries.size())});
      checksums.emplace_back();
      if (entry.contains("xxh64")) checksums.back() = entry.at("xxh64").get<std::string>();
    }
  });
  for (std::size_t i = 0; i < dump.entries.size(); ++i) {
    if (!checksums[i]) continue;
    const std::string name = values_name(i);
    Dump::Entry& entry = dump.entries[i];
    entry.values =
        from_file(name, [&] { return decode_values(read(name), *checksums[i], entry.record.shape); });
  }
  return dump;
}

Dump unstable::read_dump(const std::string& folder) {
  std::error_code error;
  if (!fs::exists(fs::path(folder) / index_name, error)) {
    fail(ErrorCode::BadFormat, "'{}' has no {}: it is not a dump, or was not written to its end", folder,
         index_name);
  }
  return decode_dump([&](const std::string& name) {
    const fs::path path = fs::path(folder) / name;
    // A pipe or a device in a file's place would never end.
    if (!fs::is_regular_file(path, error))
      fail(ErrorCode::BadFormat, "there is no such file in '{}'", folder);
    return unstable::read_file(path);
  });
}

}  // namespace tessera
