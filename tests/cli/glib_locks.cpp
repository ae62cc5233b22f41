// Preloaded, this shows ThreadSanitizer the locks that libvips takes. GLib builds them on futexes, so
// otherwise every buffer that goes to a thread of libvips and comes back would look like a race.

#include <dlfcn.h>

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): the sanitizer's names. A test's other programs lack them.
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);
// NOLINTEND(readability-identifier-naming)

namespace {

void acquired(void* mutex) {
  if (__tsan_acquire != nullptr) __tsan_acquire(mutex);
}

void releasing(void* mutex) {
  if (__tsan_release != nullptr) __tsan_release(mutex);
}

template <class Result, class... Arguments>
Result call_glib(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" void g_mutex_lock(void* mutex) {
  call_glib<void>(__func__, mutex);
  acquired(mutex);
}

extern "C" void g_mutex_unlock(void* mutex) {
  releasing(mutex);
  call_glib<void>(__func__, mutex);
}

extern "C" void g_cond_wait(void* condition, void* mutex) {
  releasing(mutex);
  call_glib<void>(__func__, condition, mutex);
  acquired(mutex);
}

extern "C" int g_cond_wait_until(void* condition, void* mutex, std::int64_t time) {
  releasing(mutex);
  const int signalled = call_glib<int>(__func__, condition, mutex, time);
  acquired(mutex);
  return signalled;
}
