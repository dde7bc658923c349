#pragma once

#include <string>

#include "os/system.hpp"

namespace tutti::os {

/// The bytes of a file that the user names, which may be a pipe. Throws a CommandError if it
/// cannot be read, or is too large.
std::string read_input_file(const std::string& path);
/// The same as text, in UTF-8 and with "\n" at the end of each line.
std::string read_input_text(const std::string& path);

/// Throws a CommandError if the file of `flag` is `input`, under any name.
void refuse_to_overwrite(std::string_view flag, const std::optional<std::string>& output,
                         const std::string& input);

/// A file for a result. It is opened before the work, so that a wrong path costs no hours, and what
/// it holds is kept until the result is there.
class OutputFile {
 public:
  /// Both throw a CommandError.
  explicit OutputFile(std::string path);
  void replace_with(std::string_view text) const;

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace tutti::os
