#pragma once

#include <initializer_list>

namespace tessera::gl {

/// One of the system's shared libraries. It stays loaded for good.
class Library {
 public:
  /// The first of these that loads, or none.
  static Library load(std::initializer_list<const char*> names);
  /// None unless the program has loaded it.
  static Library already_loaded(const char* name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Null if there is no such function, or no library.
  template <class Function>
  [[nodiscard]] Function find(const char* name) const {
    return handle_ != nullptr ? reinterpret_cast<Function>(address_of(name)) : nullptr;
  }

 private:
  using Address = void (*)();
  explicit Library(void* handle) : handle_(handle) {}
  [[nodiscard]] Address address_of(const char* name) const;

  void* handle_;
};

}  // namespace tessera::gl
