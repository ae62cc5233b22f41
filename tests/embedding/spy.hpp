#pragma once

#include <functional>
#include <set>
#include <string>

#include <tessera/options.hpp>

namespace tessera::testing {

enum class Fault {
  Nothing,
  Allocation,  ///< Storage for a texture or buffer is refused, or a buffer cannot be mapped.
  Link,        ///< A program fails to link.
  Loss,        ///< The context is reset, at any of the calls that the spy sees.
};

/// Stands between an engine and GL, to count its calls and to make one fail. One lives at a time, and it
/// outlives the engines that use it.
class Spy {
 public:
  Spy();
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  ~Spy();

  /// A loader that gives the spy's functions, which call those of `real`.
  static HostContext::Function load(HostContext::Function (*real)(const char*), const char* name);

  /// Makes the fault strike at the point with this number, counted from now.
  void arm(Fault next, int point);

  int calls = 0;
  int waits = 0;  ///< Calls that block until the GPU is done.
  int readbacks = 0;
  int links = 0;
  int objects_created = 0;
  /// In order: c for a dispatch, d for a draw, | for a barrier, f for a flush, i for an invalidation, and a
  /// for a change of attachment.
  std::string commands;
  std::set<std::string> live_objects;  ///< Such as "texture 3".

  Fault fault = Fault::Nothing;
  int points_passed = 0;  ///< Where `fault` could have struck.
  int fault_point = -1;
  unsigned pending_error = 0;
  bool is_lost = false;
  /// Must turn every GL call into one that does nothing, as releasing the context does.
  std::function<void()> lose_context;
};

}  // namespace tessera::testing
