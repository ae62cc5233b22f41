#include "engine/gl/library.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace tessera::gl {
namespace {

#ifdef _WIN32
// The flag leaves out the working folder, where anyone could have put a library.
void* open_library(const char* name) {
  return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}
void* find_library(const char* name) { return GetModuleHandleA(name); }
FARPROC find_symbol(void* library, const char* name) {
  return GetProcAddress(static_cast<HMODULE>(library), name);
}
#else
void* open_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }
void* find_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD); }
void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
#endif

}  // namespace

Library Library::load(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* handle = open_library(name)) return Library(handle);
  }
  return Library(nullptr);
}

Library Library::already_loaded(const char* name) { return Library(find_library(name)); }

Library::Address Library::address_of(const char* name) const {
  return reinterpret_cast<Address>(find_symbol(handle_, name));
}

}  // namespace tessera::gl
