#include "tools/viewer/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tessera::viewer {

std::vector<std::size_t> Listing::rows(const std::vector<Entry>& entries) const {
  const auto matches = [&](const std::string& text) {
    return strcasestr(text.c_str(), search.c_str()) != nullptr;
  };
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const unstable::Record& record = entries[i].record;
    if (matches(record.name) || matches(describe_ops(record)) || std::ranges::any_of(record.names, matches)) {
      found.push_back(i);
    }
  }
  if (by_time) {
    std::ranges::sort(found, {}, [&](std::size_t i) { return std::pair(entries[i].record.milliseconds, i); });
  }
  if (descending) std::ranges::reverse(found);
  return found;
}

std::string describe_ops(const unstable::Record& record) {
  if (record.role == Role::Pass) return fmt::format("{}", fmt::join(record.ops, ", "));
  return record.role == Role::Input ? "input" : "output";
}

std::string describe_shape(const Shape& shape) {
  return shape.rank() == 0 ? "scalar" : fmt::format("{}", fmt::join(shape, "×"));
}

std::string abbreviate_layout(std::string layout) {
  layout = layout.substr(0, layout.find(','));
  for (const auto& [words, short_form] : {std::pair<std::string_view, const char*>{"packed 2x2", "2×2"},
                                          {"unpacked", "1×1"},
                                          {"4 along axis ", "4@"},
                                          {"float", "f"},
                                          {"uint", "u"},
                                          {"int", "i"}}) {
    if (const auto at = layout.find(words); at != std::string::npos)
      layout.replace(at, words.size(), short_form);
  }
  return layout;
}

std::string describe_bytes(std::size_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 999.5; amount /= 1024) ++unit;
  return fmt::format("{:.{}f} {}iB", amount, amount < 9.95 ? 1 : 0, *unit);
}

std::string describe_time(double milliseconds) {
  const int decimals = milliseconds < 1 ? 3 : milliseconds < 10 ? 2 : milliseconds < 100 ? 1 : 0;
  return fmt::format("{:.{}f} ms", milliseconds, decimals);
}

std::string exact_text(double value, DType dtype) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  return is_float(dtype) ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{:.0f}", value);
}

}  // namespace tessera::viewer
