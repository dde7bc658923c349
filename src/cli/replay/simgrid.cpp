#include "cli/replay/simgrid.hpp"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <functional>
#include <set>

#include "base/text_file.hpp"
#include "cli/replay/input.hpp"
#include "cli/replay/simgrid_actions.hpp"
#include "os/command.hpp"
#include "os/decoding.hpp"
#include "replay/file.hpp"

namespace tutti::cli {
namespace {

/// Returns whether to go on.
using LineVisitor = std::function<bool(const FileLine& place, std::string_view line)>;

/// Leaves out empty lines and those that are comments. A file too large to copy is read as it is.
void visit_lines(const std::string& path, std::string_view bytes, const LineVisitor& visit) {
  const bool is_copied = bytes.size() <= most_file_bytes;
  const std::string text = is_copied ? os::decode_text(path, bytes) : "";
  std::string_view rest = is_copied ? text : bytes;
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  for (FileLine place{path}; !rest.empty(); place.line += place.line < INT_MAX ? 1 : 0) {
    const std::string_view line = trim(take_field(rest, '\n'));
    if (!line.empty() && !line.starts_with('#') && !visit(place, line)) return;
  }
}

void split_words(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  for (line = trim(line.substr(0, line.find('#'))); !line.empty();) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
    line = trim(line.substr(words.back().size()));
  }
}

/// The oldest traces write rank 3 as p3.
std::optional<int> rank_in(std::string_view word) {
  return parse_number<int>(word.substr(word.starts_with('p') ? 1 : 0));
}

/// A list is written with the paths of its day, and often moved along with its files.
std::optional<std::string> find_listed(const std::string& list, std::string_view name) {
  const std::filesystem::path given(name);
  const std::filesystem::path folder = std::filesystem::path(list).parent_path();
  for (const std::filesystem::path& path :
       {folder / given, given, folder / given.parent_path().filename() / given.filename()}) {
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) return path.string();
  }
  return std::nullopt;
}

/// The files that the file names. None if it has actions itself.
std::vector<std::string> listed_files(const std::string& path, std::string_view bytes) {
  std::vector<std::string> files;
  std::set<std::string> seen;
  std::vector<std::string_view> words;
  visit_lines(path, bytes, [&](const FileLine& place, std::string_view line) {
    const std::optional<std::string> file = find_listed(path, line);
    split_words(line, words);
    if (!file && files.empty() && words.size() > 1 && rank_in(words[0])) return false;
    if (!file) {
      place.refuse("\"{}\" is {}", line.substr(0, 200),
                   files.empty() ? "neither an action such as \"0 init\", nor a file that exists"
                                 : "not a file that exists");
    }
    if (seen.insert(*file).second) files.push_back(*file);
    return true;
  });
  return files;
}

class SimgridReader {
 public:
  SimgridReader(const std::string& path, std::string_view bytes)
      : path_(path), bytes_(bytes), files_(listed_files(path, bytes)) {}

  std::vector<replay::Stream> read() {
    std::set<int> ranks;
    visit_actions([&](int rank, const SimgridAction& action) {
      ranks.insert(rank);
      trace_.has_tags &= !action.lacks_tag();
    });
    if (ranks.empty()) refuse("{} has no actions", path_);
    for (int expected = 0; const int rank : ranks) {
      if (rank != expected++) {
        refuse("{} has actions of rank {}, but none of rank {}", path_, rank, expected - 1);
      }
    }
    trace_.sends_to.resize(ranks.size());
    std::vector<SimgridRank> readers;
    readers.reserve(ranks.size());
    for (const int rank : ranks) readers.emplace_back(rank, trace_);
    visit_actions([&](int rank, const SimgridAction& action) { readers[rank].add(action); });
    std::vector<replay::Stream> streams;
    streams.reserve(readers.size());
    for (SimgridRank& reader : readers) streams.push_back(reader.finish(path_));
    return streams;
  }

 private:
  void visit_actions(const std::function<void(int rank, const SimgridAction& action)>& visit) {
    std::vector<std::string_view> words;
    const LineVisitor read_action = [&](const FileLine& place, std::string_view line) {
      split_words(line, words);
      const int rank = rank_in(words[0]).value_or(-1);
      if (rank < 0 || rank >= replay::most_ranks || words.size() < 2) {
        place.refuse("\"{}\" must be a rank below {} and an action, as in \"0 init\"",
                     line.substr(0, 200), replay::most_ranks);
      }
      visit(rank, {place, words[1], std::span(words).subspan(2)});
      return true;
    };
    if (files_.empty()) visit_lines(path_, bytes_, read_action);
    for (const std::string& file : files_) visit_lines(file, InputFile(file).bytes(), read_action);
  }

  const std::string& path_;
  std::string_view bytes_;
  std::vector<std::string> files_;
  SimgridTrace trace_;
};

}  // namespace

std::vector<replay::Stream> read_simgrid_trace(const std::string& path, std::string_view bytes) {
  if (bytes.substr(0, 64).find('\0') != std::string_view::npos && !bytes.starts_with("\xFF\xFE") &&
      !bytes.starts_with("\xFE\xFF")) {
    refuse("{} is neither a trace from --record, nor the text of one of SimGrid's", path);
  }
  try {
    return SimgridReader(path, bytes).read();
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
}

}  // namespace tutti::cli
