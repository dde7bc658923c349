#include "cli/sweep/inputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "cli/replay/input.hpp"
#include "cli/replay/simgrid.hpp"
#include "launch/keeper/plan.hpp"
#include "os/decoding.hpp"
#include "os/environment.hpp"
#include "os/process.hpp"
#include "replay/file.hpp"

namespace tutti::sweep {
namespace {

namespace fs = std::filesystem;

/// Larger files are known by their size and date.
constexpr std::size_t most_digested_bytes = 64 * mebibyte;

bool is_file(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

std::string read_start(const std::string& path, std::size_t bytes) {
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? os::read_all(file.get(), bytes).value_or("") : "";
}

/// A fault in the encoding is for the run to report.
std::string start_of_text(const std::string& path) {
  std::string bytes = read_start(path, most_digested_bytes);
  try {
    return os::decode_text(path, bytes);
  } catch (const Error&) {
    return bytes;
  }
}

/// As the file `by` names it: beside that one, from here, or in a folder that moved with it.
std::optional<std::string> find_named(std::string_view name, const std::string& by) {
  const fs::path given(name);
  const fs::path folder = fs::path(by).parent_path();
  for (const fs::path& path :
       {folder / given, given, folder / given.parent_path().filename() / given.filename()}) {
    if (is_file(path)) return path;
  }
  return std::nullopt;
}

Words no_companions(const std::string& /*path*/) { return {}; }

/// Its shared libraries, as the loader finds them now.
Words libraries_of(const std::string& program) {
  if (!read_start(program, 4).starts_with("\177ELF")) return {};
  const Words command{"ldd", fs::absolute(program)};
  std::string listing;
  try {
    listing = os::capture_output([&](int output) {
                return os::start_process({command[0],
                                          command,
                                          os::Environment::inherited().assignments(),
                                          {},
                                          {-1, output, output}},
                                         "ldd");
              }).output;
  } catch (const CommandError& error) {
    complain(fmt::format("warning: a change in the libraries of {} will not be noticed: {}",
                         program, error.what()));
  }
  Words libraries;
  for (std::string_view rest = listing; !rest.empty();) {
    const std::string_view line = take_field(rest, '\n');
    const std::size_t arrow = line.find(" => ");
    if (arrow == std::string_view::npos) continue;
    const std::string path(line.substr(arrow + 4, line.rfind(" (") - arrow - 4));
    if (is_file(path)) libraries.push_back(fs::path(path).lexically_normal());
  }
  return libraries;
}

/// What attributes such as speed_file name.
Words profiles_of(const std::string& platform) {
  const std::string text = start_of_text(platform);
  Words files;
  for (std::size_t at = 0; (at = text.find("file", at)) != std::string::npos;) {
    std::string_view rest = trim(std::string_view(text).substr(at += 4));
    if (rest.size() < 2 || !rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    const char quote = rest.front();
    rest.remove_prefix(1);
    if (auto file = find_named(take_field(rest, quote), platform)) files.push_back(*file);
  }
  return files;
}

/// The files that a trace of SimGrid's lists.
Words parts_of(const std::string& trace) {
  Words files;
  if (replay::has_signature(read_start(trace, kibibyte))) return {};
  const std::string text = start_of_text(trace);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trim(take_field(rest, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    const std::optional<std::string> file = find_named(line, trace);
    if (!file) break;
    files.push_back(*file);
  }
  return files;
}

void require(const std::string& path) {
  std::error_code error;
  if (access(path.c_str(), R_OK) != 0) refuse("cannot read {}: {}", path, std::strerror(errno));
  if (fs::is_other(path, error)) refuse("{} is read by every run, so it cannot be a pipe", path);
}

}  // namespace

// FNV-1a.
std::string digest_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

int count_ranks_of_trace(const std::string& path) {
  require(path);
  const cli::InputFile file(path);
  if (!replay::has_signature(file.bytes())) {
    return static_cast<int>(cli::read_simgrid_trace(path, file.bytes()).size());
  }
  try {
    return replay::TraceView(file.bytes()).ranks();
  } catch (const Error& error) {
    refuse("{}: {}", path, error.what());
  }
}

std::string stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

InputFinder::Known& InputFinder::look_at(const std::string& path) {
  Known& known = known_[path];
  const std::string stamp = stamp_of(path);
  if (stamp == known.stamp) return known;
  known = {stamp};
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    known.digest = std::cmp_greater(status.st_size, most_digested_bytes)
                       ? fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                                     status.st_mtim.tv_nsec)
                       : digest_of(read_start(path, most_digested_bytes));
  }
  return known;
}

std::string InputFinder::digest(const std::string& path) { return look_at(path).digest; }

void InputFinder::add(const std::string& path, Words (*find_companions)(const std::string&),
                      Inputs& inputs) {
  Known& known = look_at(path);
  inputs.fixed[path] = known.digest;
  if (find_companions == no_companions) return;
  if (!known.companions) known.companions = find_companions(path);
  for (const std::string& companion : Words(*known.companions)) {
    inputs.fixed[companion] = digest(companion);
  }
}

/// The program may come after a wrapper such as env, and a file after = as in --input=FILE.
void InputFinder::add_argument(const std::string& word, Inputs& inputs) {
  for (const std::string& path : {word, word.substr(word.find('=') + 1)}) {
    if (!is_file(path) || path.starts_with("/dev/") || path.starts_with("/proc/")) continue;
    const bool is_program =
        access(path.c_str(), X_OK) == 0 &&
        (read_start(path, 4).starts_with("\177ELF") || read_start(path, 2).starts_with("#!"));
    if (is_program) {
      add(path, libraries_of, inputs);
    } else {
      inputs.named[path] = digest(path);
    }
  }
}

Inputs InputFinder::find(const Point& point) {
  Inputs inputs;
  // By these names, so that the installation can move.
  inputs.fixed["<tutti>"] = digest(os::own_executable());
  inputs.fixed["<libmpi_abi>"] = digest(os::installation_prefix() + "/lib/libmpi_abi.so.1");
  for (const std::string& file : point.files) {
    require(file);
    add(file, file == point.machine ? profiles_of : no_companions, inputs);
  }
  if (replays_) {
    add(point.command[0], parts_of, inputs);
    return inputs;
  }
  add(launch::make_program({}, {.command = point.command}).file(), libraries_of, inputs);
  for (const std::string& word : Arguments(point.command).subspan(1)) add_argument(word, inputs);
  return inputs;
}

}  // namespace tutti::sweep
