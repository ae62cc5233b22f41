#include "tools/viewer/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "tools/pipeline/paths.hpp"

namespace tessera::viewer {
namespace {

/// NaN if there is none.
double sort_key(const Entry& entry, Order order) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  if (order == Order::Time) return entry.record.milliseconds.value_or(none);
  if (!entry.extremes) return none;
  if (order == Order::Nans) return static_cast<double>(entry.extremes->nans);
  return order == Order::Minimum ? entry.extremes->minimum : entry.extremes->maximum;
}

}  // namespace

std::vector<std::size_t> Listing::rows(const std::vector<Entry>& entries) const {
  const auto matches = [&](const std::string& text) {
    return strcasestr(text.c_str(), search.c_str()) != nullptr;
  };
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const unstable::Record& record = entries[i].record;
    if (search.empty() ? weights || record.role != Role::Weight
                       : matches(record.name) || matches(describe_ops(record)) ||
                             std::ranges::any_of(record.names, matches)) {
      found.push_back(i);
    }
  }
  if (order == Order::Run) {
    if (descending) std::ranges::reverse(found);
    return found;
  }
  // Of those that are alike, the earliest comes first: it is the one to look at.
  std::ranges::sort(found, {}, [&](std::size_t i) {
    const double key = sort_key(entries[i], order);
    return std::tuple(std::isnan(key), std::isnan(key) ? 0 : descending ? -key : key, i);
  });
  return found;
}

std::string describe_ops(const unstable::Record& record) {
  if (record.role == Role::Input || record.role == Role::Output)
    return record.role == Role::Input ? "input" : "output";
  return fmt::format("{}", fmt::join(record.ops, ", "));
}

std::string abbreviate_ops(const unstable::Record& record) {
  if (record.ops.size() < 2) return describe_ops(record);
  const auto computes = [](const std::string& op) {
    return !pipeline::is_one_of(op, "reshape|transpose|slice|squeeze|unsqueeze|broadcast_to|copy|cast");
  };
  const auto main = std::ranges::find_if(record.ops, computes);
  return fmt::format("{} +{}", main != record.ops.end() ? *main : record.ops.front(), record.ops.size() - 1);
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

std::string brief_text(double value) {
  if (!std::isfinite(value)) return exact_text(value, DType::Float32);
  const double magnitude = std::abs(value);
  if (magnitude >= 999.5 && magnitude < 99999.5) return fmt::format("{:.0f}", value);
  if (magnitude == 0 || (magnitude >= 0.001 && magnitude < 999.5))
    return fmt::format("{:.{}g}", value, magnitude < 0.01 ? 2 : 3);
  // "1.2e+05" becomes "1.2e5".
  const auto scientific = [&](int decimals) {
    const std::string text = fmt::format("{:.{}e}", value, decimals);
    const std::size_t mark = text.find('e') + 1;
    return text.substr(0, mark) + std::to_string(std::stoi(text.substr(mark)));
  };
  return scientific(1).size() <= 7 ? scientific(1) : scientific(0);
}

std::string exact_text(double value, DType dtype) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  return is_float(dtype) ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{:.0f}", value);
}

}  // namespace tessera::viewer
