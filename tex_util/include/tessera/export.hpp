#pragma once

/// Marks what the shared libraries export. Every other symbol is hidden. Only for Tessera's own headers.
#define TESSERA_API __attribute__((visibility("default")))
