#pragma once

// Files and pipes that are read or written from end to end. The path "-" is stdin or stdout.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>

namespace tessera::pipeline {

/// Reads throw `Stopped` when a stop is asked for while they wait.
class InputStream {
 public:
  explicit InputStream(const std::string& path);
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  ~InputStream();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Up to `count` bytes, which it does not consume.
  std::string peek(std::size_t count);
  bool starts_with(std::string_view text) { return peek(text.size()) == text; }
  /// Returns how many bytes it filled, which is all of them unless the stream ends.
  std::size_t read(std::span<std::byte> bytes);
  /// With its newline, which it lacks only at the end of the stream or at `most` bytes.
  std::string read_line(std::size_t most);
  io::Bytes read_all();
  /// Of a file, to this many bytes from its start.
  void seek(std::int64_t offset);

 private:
  std::size_t read_some(std::span<std::byte> bytes);

  std::string name_;
  int descriptor_;
  std::string ahead_;
};

/// A file appears only at `commit`.
class OutputStream {
 public:
  explicit OutputStream(const std::string& path);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  [[nodiscard]] bool can_seek() const { return file_ && file_->can_seek(); }
  void seek(std::int64_t offset) { file_->seek(offset); }
  void commit();

 private:
  std::optional<unstable::OutputFile> file_;
};

/// A file that only grows, by whole lines, so that a killed run leaves those that it had. Any thread may add.
class LogFile {
 public:
  /// Makes the file if it is missing, and ends a last line that was cut short.
  explicit LogFile(const std::string& path);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  void add(const std::string& line) const;
  /// Waits until the lines would survive a power cut.
  void sync() const;

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace tessera::pipeline
