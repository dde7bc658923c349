#include "front/info.hpp"

#include <string>
#include <vector>

#include "runtime/environment.hpp"

namespace tutti::front {

Ref<Info> info_create_env(Call& call, int word_count, char** words) {
  runtime::Rank& rank = call.rank();
  std::vector<std::string> command_line;
  for (int index = 0; words != nullptr && index < word_count && words[index] != nullptr; ++index) {
    command_line.emplace_back(words[index]);
  }
  if (command_line.empty()) command_line = rank.surroundings().command_line();
  // Equal calls must give equal results, so the first one decides.
  std::optional<bool>& with_job = rank.environment_has_job();
  if (!with_job) with_job = rank.world_initialized();
  return runtime::describe_environment(rank, command_line, *with_job);
}

std::pair<int, bool> info_get_string(Call& /*call*/, const Info& info, std::string_view key,
                                     int room, Named<char*> value) {
  const std::span<char> to = array_of(value, room);
  const std::optional<std::string_view> text = info.find(key);
  if (!text) return {room, false};
  copy_text(*text, to);
  return {static_cast<int>(text->size()) + 1, true};
}

std::pair<std::optional<int>, bool> info_get_valuelen(Call& /*call*/, const Info& info,
                                                      std::string_view key) {
  const std::optional<std::string_view> text = info.find(key);
  if (!text) return {};
  return {static_cast<int>(text->size()), true};
}

bool info_get(Call& /*call*/, const Info& info, std::string_view key, int length,
              Named<char*> value) {
  const std::span<char> to = array_of(value, Count{length} + 1);
  const std::optional<std::string_view> text = info.find(key);
  if (text) copy_text(*text, to);
  return text.has_value();
}

}  // namespace tutti::front
