#pragma once

// A TFLite file that has been verified. That makes its tables safe to read, but says nothing of their
// numbers.

#include <cstring>

#include "ops/model/files.hpp"
#include "ops/model/operator.hpp"
// Some C libraries define this limit, which is also the name of an operator.
#include <climits>
#undef ARG_MAX

#include "ops/model/tflite/schema_generated.h"

namespace tessera::models::detail::tflite {

template <class T>
using List = flatbuffers::Vector<T>;

/// An absent list is empty.
template <class T>
std::uint32_t size_of(const List<T>* list) {
  return list == nullptr ? 0 : list->size();
}

/// Throws if the list has no such entry.
template <class T>
const T& entry(const List<flatbuffers::Offset<T>>* list, std::int64_t index, std::string_view what) {
  if (index < 0 || index >= size_of(list))
    fail(ErrorCode::BadFormat, "the file is damaged: it refers to {} {}, but has {}", what, index,
         size_of(list));
  return *list->Get(static_cast<std::uint32_t>(index));
}

class File {
 public:
  /// Throws `BadFormat`. The source must outlive this.
  explicit File(const Source& source);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const schema::Model& model() const { return *schema::GetModel(start_); }
  /// The bytes of a list, or those after the flatbuffer that `offset` points to, as a part of the source's.
  [[nodiscard]] std::string_view part(const List<std::uint8_t>* list, std::uint64_t offset,
                                      std::uint64_t size) const;
  /// Empty unless it is a constant.
  [[nodiscard]] std::string_view data_of(const schema::Tensor& tensor) const;

  /// Tables can share what they point to, so a small file can describe a huge model. All that is made of it
  /// is counted here, in bytes, and this throws `LimitExceeded` at several times its size.
  void spend(std::uint64_t bytes);

  template <class Held = std::int64_t, class T>
  std::vector<Held> numbers(const List<T>* list) {
    spend(std::uint64_t{size_of(list)} * sizeof(T));
    std::vector<Held> held(size_of(list));
    for (std::size_t i = 0; i < held.size(); ++i) {
      // The verifier lets numbers of 8 bytes lie at any multiple of 4.
      T number;
      std::memcpy(&number, list->Data() + i * sizeof(T), sizeof(T));
      held[i] = number;
    }
    return held;
  }
  std::string text(const flatbuffers::String* string);

 private:
  const Source& source_;
  std::vector<std::uint64_t> aligned_copy_;  ///< Empty unless the source is not aligned.
  const std::uint8_t* start_;
  std::uint64_t spent_bytes_ = 0;
};

}  // namespace tessera::models::detail::tflite
