#include "config/yaml_document.hpp"

#include "config/settings_error.hpp"
#include "config/text.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// YAML allows `{rewrite: /a.php?b}`, but within braces the parser ends a value at any `?`. So
/// those that are text pass through it as a byte that neither UTF-8 nor an escape can give.
class question_marks {
public:
  explicit question_marks(std::string& text) {
    // With a NUL, the file is in UTF-16.
    if (text.find(stand_in) != std::string::npos || text.find('\0') != std::string::npos)
      return;
    const auto is_one_of = [&](std::size_t at, std::string_view these) {
      return at >= text.size() || these.find(text[at]) != std::string_view::npos;
    };
    for (auto at = text.find('?', 1); at != std::string::npos; at = text.find('?', at + 1))
      if (!is_one_of(at - 1, " \t\r\n{[,") || !is_one_of(at + 1, " \t\r\n")) {
        text[at] = stand_in;
        are_hidden_ = true;
      }
  }

  [[nodiscard]] std::string restored(std::string text) const {
    if (are_hidden_)
      std::ranges::replace(text, stand_in, '?');
    return text;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the parser has limited the depth.
  void restore(YAML::Node node) {
    // Through aliases, a node may be met many times, even within itself.
    if (!are_hidden_ || !seen_.emplace(node.Mark().pos, node.Type()).second)
      return;
    if (node.IsScalar())
      node = restored(node.Scalar());
    for (const auto& each : node) {
      restore(node.IsMap() ? each.first : each);
      if (node.IsMap())
        restore(each.second);
    }
  }

private:
  static constexpr char stand_in = '\xfd';

  bool are_hidden_ = false;
  std::set<std::pair<int, YAML::NodeType::value>> seen_;
};

/// Objects to whatever follows the first document, which `YAML::Load` would silently drop.
/// `YAML::LoadAll` is no help: on a stray comma it finds empty documents without end.
class single_document final : public YAML::EventHandler {
public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (documents_++ > 0 && mark.pos == last_start_)
      throw YAML::ParserException{mark, "unexpected character"};
    last_start_ = mark.pos;
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    if (documents_ > 1)
      throw YAML::ParserException{mark,
                                  "a second document starts here (check indentation and ---)"};
  }

  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

private:
  int documents_ = 0;
  int last_start_ = 0;
};

/// The last blank up to a syntax error that looks like a space in an editor, but is none to YAML.
std::string false_space_before(const YAML::Mark& error, std::string_view text) {
  std::string found;
  for (int number = 1; number <= error.line + 1; ++number) {
    auto line = take_until(text, '\n');
    const auto code = take_until(line, '#');
    const auto start = code.find_first_not_of(" \t\r");
    if (code.find("\u00a0") != code.npos)
      found = "; line " + std::to_string(number) + " has a no-break space";
    else if (start != code.npos && code.find('\t') < start)
      found = "; line " + std::to_string(number) + " is indented with a tab";
  }
  return found;
}

} // namespace

std::string place_in(const fs::path& file, const YAML::Mark& mark) {
  return file.string() + ':' + std::to_string(mark.line + 1);
}

std::string read_yaml_text(const fs::path& file) {
  constexpr std::streamsize largest = 1 << 20;
  std::string text(largest + 1, '\0');
  std::ifstream stream{file, std::ios::binary};
  stream.read(text.data(), largest + 1);
  if (stream.gcount() > largest)
    throw settings_error{file, "a settings file may hold at most 1MiB"};
  if (!stream.eof())
    throw settings_error{file, "cannot be read: " + std::generic_category().message(errno)};
  text.resize(stream.gcount());
  // YAML ends a line at a lone CR too, but the parser does not.
  if (text.find('\n') == std::string::npos)
    std::ranges::replace(text, '\r', '\n');
  return text;
}

YAML::Node parse_yaml_document(std::string text, const fs::path& file) {
  question_marks marks{text};
  try {
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    single_document check;
    while (parser.HandleNextDocument(check)) {
    }
    auto root = YAML::Load(text);
    marks.restore(root);
    return root;
  } catch (const YAML::DeepRecursion& error) {
    throw settings_error{place_in(file, error.mark), "nested too deeply"};
  } catch (const YAML::Exception& error) {
    throw settings_error{place_in(file, error.mark),
                         "not valid YAML: " + marks.restored(error.msg) +
                             false_space_before(error.mark, text)};
  }
}

} // namespace troupe
