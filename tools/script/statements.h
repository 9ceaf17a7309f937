// The parsers of a script's statements. Each starts just after the statement's first keyword.
#pragma once

#include "tools/script/reader.h"
#include "tools/script/script.h"

namespace genvk::tools {

Structure parse_struct(Reader& reader, const Script& script);
Buffer parse_buffer(Reader& reader, const Script& script);
Buffer parse_image(Reader& reader, const Script& script);
Sampler parse_sampler(Reader& reader, const Script& script);
Pipeline parse_pipeline(Reader& reader, const Script& script);
Pipeline parse_derived_pipeline(Reader& reader, const Script& script);

/// Starts at the keyword, and returns nothing if it is not that of a command.
std::optional<Command> parse_command(Reader& reader, const Script& script);

/// Turns the pattern that parse_buffer or parse_image may have left into bytes.
void expand_pattern(Buffer& buffer);

/// Fills a buffer from "DATA ... END", "SIZE n FILL x" or any other initializer.
void parse_contents(Reader& reader, Buffer& buffer);

}  // namespace genvk::tools
