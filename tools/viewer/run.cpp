#include "tools/viewer/run.hpp"

#include <algorithm>
#include <utility>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"
#include "tools/viewer/request.hpp"

namespace tessera::viewer {
namespace {

/// Weights are counted apart, since the list gives them no number.
std::string number_name(const unstable::Record& record, std::size_t number) {
  return fmt::format("#{}{}", record.role == Role::Weight ? "w" : "", number);
}

class StoredRun : public Run {
 public:
  StoredRun(Engine engine, const std::string& path) : engine_(std::move(engine)) {
    if (!pipeline::is_folder(path)) {
      pipeline::Input file = pipeline::load_input(path);
      const Tensor tensor = engine_.tensor(std::move(file.values));
      unstable::Recording parts;  // Two of a complex array.
      parts.add({.role = Role::Output, .name = short_name(path)}, tensor);
      for (const auto& [record, part] : parts.entries) keep(record, part.read_array());
      entries_.front().is_picture = file.picture;
      return;
    }
    unstable::Dump dump = unstable::read_dump(path);
    device_ = dump.device;
    for (auto& [record, array] : dump.entries) keep(std::move(record), std::move(array));
  }

  Tensor values(std::size_t index) override {
    return arrays_.at(index) ? engine_.shared_tensor(arrays_[index]) : Tensor();
  }

 private:
  void keep(unstable::Record record, std::optional<Array> array) {
    add(std::move(record));
    arrays_.push_back(array && array->shape.elements() > 0 ? std::make_shared<const Array>(std::move(*array))
                                                           : nullptr);
  }

  Engine engine_;
  std::vector<std::shared_ptr<const Array>> arrays_;
};

}  // namespace

std::unique_ptr<Run> open_stored(const Engine& engine, const std::string& path) {
  return std::make_unique<StoredRun>(engine, path);
}

Entry& Run::add(unstable::Record record) {
  for (const unstable::Record::Source& source : record.sources) {
    if (!source.entry) continue;
    std::vector<std::size_t>& readers = entries_.at(*source.entry).readers;
    if (readers.empty() || readers.back() != entries_.size()) readers.push_back(entries_.size());
  }
  return entries_.emplace_back(Entry{std::move(record)});
}

void Run::set_extremes(std::size_t index, const std::optional<Extremes>& extremes) {
  entries_.at(index).extremes = extremes;
  entries_[index].is_measured = true;
}

std::optional<std::size_t> Run::find(const std::string& name) const {
  // The passes that lead up to a tensor share its name, so it is the last that holds it.
  std::optional<std::size_t> named;
  std::optional<std::size_t> fused_into;
  std::optional<std::size_t> numbered;
  std::optional<std::size_t> weight;
  std::size_t passes = 0;
  std::size_t weights = 0;
  for (std::size_t i = 0; i < entries().size(); ++i) {
    const unstable::Record& record = entries()[i].record;
    if (record.name == name) (record.role == Role::Weight ? weight : named) = i;
    if (std::ranges::count(record.names, name) > 0) fused_into = i;
    if (name == number_name(record, record.role == Role::Weight ? weights++ : passes++)) numbered = i;
  }
  return named ? named : weight ? weight : fused_into ? fused_into : numbered;
}

std::string Run::unique_name(std::size_t index) const {
  const unstable::Record& record = entries().at(index).record;
  if (find(record.name) == index) return record.name;
  const auto is_counted = [&](const Entry& entry) {
    return (entry.record.role == Role::Weight) == (record.role == Role::Weight);
  };
  return number_name(record, std::count_if(entries().begin(), entries().begin() + index, is_counted));
}

std::optional<std::size_t> Run::counterpart(const Run& other, std::size_t index) const {
  const unstable::Record& wanted = other.entries()[index].record;
  const auto matches = [&](const Entry& entry) {
    // An input is named after its file, which need not be the same.
    return entry.record.role == wanted.role && entry.record.shape == wanted.shape &&
           (wanted.role == Role::Input || entry.record.name == wanted.name);
  };
  // Names repeat, so those of one name are paired from the last backwards.
  auto later = std::count_if(other.entries().begin() + index + 1, other.entries().end(), matches);
  for (std::size_t i = entries().size(); i-- > 0;) {
    if (matches(entries()[i]) && later-- == 0) return i;
  }
  return std::nullopt;
}

}  // namespace tessera::viewer
