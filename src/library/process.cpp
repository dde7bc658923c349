// The one rank of this process, on the real machine or a simulated one.

#include "abi/process.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>

#include "abi/family.hpp"
#include "host/bootstrap/tuning_profile.hpp"
#include "host/clock.hpp"
#include "host/mutex.hpp"
#include "host/platform.hpp"
#include "host/recording/recorder.hpp"
#include "host/sites/call_sites.hpp"
#include "sim/rank/platform.hpp"

namespace tutti::library {
namespace {

class Process final : public runtime::Surroundings {
 public:
  runtime::Rank& rank() { return rank_; }

  // A simulation gives the same times on every machine, so it reads no profile.
  Settings settings(const FindVariable& written) override {
    const auto find = [&](const char* variable) -> const char* {
      const char* value = written(variable);
      return value != nullptr ? value : std::getenv(variable);
    };
    return simulated_ ? Settings::from_environment(find) : host::tuned_settings(find);
  }

  const platform::Platform& join(const Settings& settings) override {
    const platform::Platform& joined =
        simulated_ ? simulated_->join(settings) : real_.emplace(settings).platform();
    recorder_ = host::recording::start_recording(joined.bootstrap.job(), joined.clock, sites_);
    if (recorder_ && real_) {
      const auto [provider, device] = real_->provider_and_device();
      recorder_->note_network(provider, device);
    }
    return joined;
  }

  void abort_alone(int status, std::string_view message) override {
    warn(message);
    std::fflush(nullptr);
    std::_Exit(status);
  }

  platform::Clock& clock() override {
    if (simulated_) return *simulated_;
    return clock_;
  }
  platform::Observer* observer() override { return simulated_ ? simulated_->observer() : nullptr; }
  platform::Recorder* recorder() override { return recorder_.get(); }
  platform::Sites& sites() override { return sites_; }
  bool is_mapped(const void* address) override {
    const auto within_page =
        static_cast<Offset>(reinterpret_cast<std::uintptr_t>(address) % getpagesize());
    unsigned char is_resident = 0;
    return mincore(const_cast<void*>(displaced(address, -within_page)), 1, &is_resident) == 0 ||
           errno != ENOMEM;
  }
  void warn(std::string_view message) override {
    std::fprintf(stderr, "tutti: %.*s\n", static_cast<int>(message.size()), message.data());
  }
  void lock() override { mutex_.lock(); }
  void unlock() override { mutex_.unlock(); }

  // MPI_Init need not be given the arguments.
  std::vector<std::string> command_line() override {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        std::fopen("/proc/self/cmdline", "re"), std::fclose);
    std::vector<std::string> words;
    std::string word;
    for (int letter = 0; file && (letter = std::fgetc(file.get())) != EOF;) {
      if (letter == '\0') {
        words.push_back(std::exchange(word, {}));
      } else {
        word.push_back(static_cast<char>(letter));
      }
    }
    return words;
  }

  std::string working_directory() override {
    std::array<char, PATH_MAX> path{};
    return getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
  }

 private:
  host::MonotonicClock clock_;
  host::ThreadMutex mutex_;
  host::CallSites sites_;
  std::optional<host::HostPlatform> real_;
  std::unique_ptr<sim::SimulatedPlatform> simulated_ =
      sim::SimulatedPlatform::is_wanted() ? std::make_unique<sim::SimulatedPlatform>() : nullptr;
  std::unique_ptr<host::recording::SheetRecorder> recorder_;
  runtime::Rank rank_{*this, abi::own_family};
};

/// The library's private copy of the unwinder fills a table when it first runs. Until then it
/// aborts if an exception that another copy has thrown, as from a user's callback, reaches our
/// frames.
void prepare_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context* /*frame*/, void* /*state*/) { return _URC_END_OF_STACK; },
                    nullptr);
}

}  // namespace
}  // namespace tutti::library

namespace tutti::abi {

constinit std::atomic<runtime::Rank*> current_rank = nullptr;

// A process is never destroyed: exit handlers and other libraries' destructors may still call MPI.
runtime::Rank& make_rank() noexcept {
  static library::Process* const only = [] {
    library::prepare_unwinder();
    return sim::SimulatedPlatform::keep_for_each_light_rank(&current_rank) ? nullptr
                                                                           : new library::Process;
  }();
  library::Process* process = only != nullptr ? only : new library::Process;
  current_rank.store(&process->rank(), std::memory_order_release);
  return process->rank();
}

}  // namespace tutti::abi
