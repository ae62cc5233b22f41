#pragma once

// Flags from a text file. docs/recipes.md has the format.

#include <string>
#include <string_view>
#include <vector>

#include "tools/pipeline/recipe.hpp"

namespace tessera::pipeline {

struct RecipeWord {
  std::string text;
  int line = 0;
};

/// Parted, quoted and commented as in a shell, with nothing expanded. Errors start with `name`.
std::vector<RecipeWord> recipe_words(std::string_view file, const std::string& name);

/// From text as a recipe's file has it, with the flags of steps and models alone.
Recipe parse_recipe(std::string_view text, const std::string& name);

/// What becomes of a flag in a recipe that the command lacks, which may be meant for `tessera run`.
enum class OtherFlags { Refuse, PassOver };

/// Adds `--recipe`, which applies the flags that `groups` has now. `recipe` must outlive it.
void add_recipe_flag(std::vector<FlagGroup>& groups, Recipe& recipe, OtherFlags others);

}  // namespace tessera::pipeline
