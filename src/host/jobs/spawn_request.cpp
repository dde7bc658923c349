#include "host/jobs/spawn_request.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "host/bootstrap/system.hpp"

// The packed form is a row of texts, each ended by a zero. A list starts with its length.

namespace tutti::host {
namespace {

class Packer {
 public:
  void operator()(const std::string& text) { (bytes += text) += '\0'; }
  void operator()(int number) { (*this)(std::to_string(number)); }
  void length_of(const auto& list) { (*this)(static_cast<int>(list.size())); }

  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  void operator()(std::string& text) { text = next(); }
  void operator()(int& number) { number = static_cast<int>(leading_number(next())); }
  void length_of(auto& list) {
    const auto length = static_cast<std::size_t>(leading_number(next()));
    is_whole &= length <= rest_.size();
    list.resize(is_whole ? length : 0);
  }

  bool is_whole = true;

 private:
  std::string_view next() {
    is_whole &= rest_.find('\0') != std::string_view::npos;
    return take_field(rest_, '\0');
  }

  std::string_view rest_;
};

void traverse(auto& request, auto& visit) {
  visit(request.port);
  visit(request.folder);
  visit.length_of(request.programs);
  for (auto& program : request.programs) {
    visit.length_of(program.command);
    for (auto& word : program.command) visit(word);
    visit(program.ranks);
    visit(program.app_number);
    for (auto* text : {&program.folder, &program.search_path, &program.hosts, &program.hostfile,
                       &program.variables}) {
      visit(*text);
    }
  }
}

}  // namespace

SpawnRequest SpawnRequest::make(std::span<const platform::SpawnedProgram> programs,
                                std::string_view port) {
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) fail_to("find the working directory");
  return {std::string(port), folder.data(), {programs.begin(), programs.end()}};
}

std::string SpawnRequest::pack() const {
  Packer packer;
  traverse(*this, packer);
  return std::move(packer.bytes);
}

std::optional<SpawnRequest> SpawnRequest::unpack(std::string_view bytes) {
  SpawnRequest request;
  Unpacker unpacker(bytes);
  traverse(request, unpacker);
  if (!unpacker.is_whole) return std::nullopt;
  return request;
}

}  // namespace tutti::host
