#include "config/yaml_document.hpp"

#include "config/settings_error.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace troupe {
namespace {

namespace fs = std::filesystem;

std::string read_text(const fs::path& file) {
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

} // namespace

std::string place_in(const fs::path& file, const YAML::Mark& mark) {
  return file.string() + ':' + std::to_string(mark.line + 1);
}

YAML::Node read_yaml_document(const fs::path& file) {
  const auto text = read_text(file);
  try {
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    single_document check;
    while (parser.HandleNextDocument(check)) {
    }
    return YAML::Load(text);
  } catch (const YAML::DeepRecursion& error) {
    throw settings_error{place_in(file, error.mark), "nested too deeply"};
  } catch (const YAML::Exception& error) {
    throw settings_error{place_in(file, error.mark), "not valid YAML: " + error.msg};
  }
}

} // namespace troupe
