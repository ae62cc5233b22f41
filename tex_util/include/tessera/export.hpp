#pragma once

/// Marks what the shared libraries export. Every other symbol is hidden. Only for Tessera's own headers.
/// MinGW needs no mark: its linker exports and imports by itself.
#ifdef _WIN32
#define TESSERA_API
#else
#define TESSERA_API __attribute__((visibility("default")))
#endif
