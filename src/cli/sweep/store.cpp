#include "cli/sweep/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "os/process.hpp"
#include "profile/result_file.hpp"

namespace tutti::sweep {
namespace {

using Json = nlohmann::json;

constexpr int store_version = 1;
constexpr std::string_view marker_name = "sweep.json";

Json read_json(const std::string& path) { return Json::parse(os::read_file(path), nullptr, false); }

std::string spell_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// JSON holds only UTF-8, and the name of a file need not be that.
Json digests_json(const Inputs::Digests& digests) { return Json::parse(spell_json(digests)); }

std::optional<Result> read_summary(const std::string& path) {
  try {
    const Json summary = read_json(path);
    Result result{.status = summary.at("status"),
                  .simulated_seconds = summary.at("simulated_seconds"),
                  .real_seconds = summary.at("real_seconds"),
                  .messages = summary.at("messages"),
                  .bytes = summary.at("bytes"),
                  .left_out = summary.value("left_out", Words())};
    if (summary.at("failure").is_string()) result.failure = summary.at("failure");
    const Json region = summary.value("region", Json());
    result.has_region = !region.is_null();
    const Json& timed = result.has_region ? region : summary;
    result.seconds = timed.at(result.has_region ? "seconds" : "simulated_seconds");
    result.computing_seconds = timed.at("computing_seconds");
    result.waiting_seconds = timed.at("waiting_seconds");
    return result;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

/// The last thing that `tutti` said in a run's output, or nothing.
std::string last_complaint(const os::Descriptor& output) {
  constexpr off_t tail_bytes = 4096;
  std::string tail(tail_bytes, '\0');
  const off_t from = std::max<off_t>(lseek(output.get(), 0, SEEK_END) - tail_bytes, 0);
  tail.resize(std::max<ssize_t>(pread(output.get(), tail.data(), tail.size(), from), 0));
  constexpr std::string_view opening = "tutti: ";
  const std::size_t start = tail.rfind(opening);
  return start == std::string::npos ? "" : tail.substr(start + opening.size());
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) refuse("cannot make the folder {}: {}", path, error.message());
}

}  // namespace

Store::Store(const Grid& grid) : grid_(grid), finder_(grid.options.replays) {
  for (const Point& point : grid.points) finder_.find(point);
  const std::string& folder = grid.options.folder;
  make_folder(folder);
  for (const char* name : {"runs", "runs.csv", "means.csv", "index.html"}) {
    if (!stamp_of(path_of(name)).empty() && stamp_of(path_of(marker_name)).empty()) {
      refuse("{} has a {} that no sweep wrote; name another folder with --output", folder, name);
    }
  }
  lock();
}

void Store::lock() {
  const std::string path = path_of(marker_name);
  lock_ = os::checked_descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                                 "write " + path);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) {
      refuse("another sweep is running in {}; wait for it, or name another folder with --output",
             grid_.options.folder);
    }
    complain(fmt::format("warning: cannot lock {}: {}; start no other sweep there", path,
                         std::strerror(errno)));
  }
  const std::string text = os::read_all(lock_.get()).value_or("");
  if (text.empty()) {
    const Json marker{{"format", "tutti sweep"}, {"version", store_version}};
    if (!os::write_all(lock_.get(), spell_json(marker))) os::fail_to("write " + path);
    return;
  }
  Json marker = Json::parse(text, nullptr, false);
  if (!marker.is_object() || marker["format"] != "tutti sweep") {
    refuse("{} was not written by a sweep; name another folder with --output", path);
  }
  if (marker["version"] != store_version) {
    refuse("{} has version {}, and this Tutti reads {}; name another folder with --output", path,
           marker["version"].dump(), store_version);
  }
}

std::string Store::path_of(std::string_view name) const {
  return fmt::format("{}/{}", grid_.options.folder, name);
}

void Store::write(std::string_view name, std::string_view text) const {
  profile::ResultFile(path_of(name)).write([&](profile::Sink& sink) { sink.put(text); });
}

std::optional<Result> Store::recall(const Run& run, Words& changed) {
  Json record = read_json(path_of(run.folder + "/run.json"));
  if (!record.is_object() || record["version"] != store_version || record["status"] != 0 ||
      !record["inputs"].is_object() || !record["arguments"].is_object()) {
    return std::nullopt;
  }
  const Inputs inputs = finder_.find(grid_.points[run.point]);
  const Json fixed = digests_json(inputs.fixed);
  const Json named = digests_json(inputs.named);
  bool is_current = true;
  const auto compare = [&](const Json& these, const Json& those) {
    for (const auto& [path, digest] : these.items()) {
      if (those.contains(path) && those[path] == digest) continue;
      is_current = false;
      if (std::ranges::count(changed, path) == 0) changed.push_back(path);
    }
  };
  compare(fixed, record["inputs"]);
  compare(record["inputs"], fixed);
  // A named file that is new may be what a run wrote.
  compare(record["arguments"], named);
  return is_current ? read_summary(path_of(run.folder + "/summary.json")) : std::nullopt;
}

Store::Start Store::begin(const Run& run) {
  const std::string folder = path_of(run.folder);
  // First, so that whatever an interruption leaves does not count as finished.
  unlink((folder + "/run.json").c_str());
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  make_folder(folder);
  Start start{finder_.find(grid_.points[run.point])};
  for (const auto& [path, digest] : start.inputs.named) start.stamps[path] = stamp_of(path);
  const std::string output = folder + "/output.txt";
  start.output = os::checked_descriptor(
      open(output.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666),
      "write " + output);
  return start;
}

Result Store::finish(const Run& run, const Start& start, int wait_status) {
  const std::optional<Result> summary = read_summary(path_of(run.folder + "/summary.json"));
  Result result = summary.value_or(Result{});
  result.status = os::exit_status_of(wait_status);
  if (result.status == 0 && !summary) result = {1, "the run left no summary"};
  if (result.status != 0 && result.failure.empty() && !WIFSIGNALED(wait_status)) {
    result.failure = last_complaint(start.output);
  }
  if (result.status != 0 && result.failure.empty()) {
    result.failure = "the simulation " + os::describe_exit(wait_status);
  }
  result.failure.resize(std::min(result.failure.size(), result.failure.find('\n')));

  Inputs::Digests only_read = start.inputs.named;
  std::erase_if(only_read, [&](const auto& file) {
    return stamp_of(file.first) != start.stamps.at(file.first);
  });
  write(run.folder + "/run.json",
        spell_json({{"version", store_version},
                    {"command", "tutti " + command_line(grid_.words_for(run, path_of(run.folder)))},
                    {"status", result.status},
                    {"inputs", start.inputs.fixed},
                    {"arguments", only_read}}));
  return result;
}

}  // namespace tutti::sweep
