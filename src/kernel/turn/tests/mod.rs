mod decide;
mod whole_turns;
