-- Fill the columns that we add to the reproduction's, where an imported dataset lacks them.
UPDATE runs SET
    -- Only lineages that share a bank of openings can be compared.
    study = coalesce(study, concat_ws(', ', $name, openings || ' openings')),
    condition = coalesce(
        condition,
        concat(model, ', effort ', effort, '/', reflect_effort, ', feedback ', reflection_feedback)
    ),
    environment = coalesce(environment, game),
    simulated = coalesce(simulated, false),
    measure = coalesce(measure, 'every'),
    awaits_test = coalesce(awaits_test, false),
    own_cases = coalesce(own_cases, false),
    scored_split = coalesce(scored_split, 'id'),
    checkpoints_completed = (SELECT count(*) FROM checkpoints WHERE checkpoints.run_id = runs.run_id),
    rounds = coalesce(rounds, 0),
    possibly_billed_usd = coalesce(possibly_billed_usd, 0);

UPDATE games SET item_id = concat_ws('/', actor, opponent_level, opening::VARCHAR, if(opening IS NULL, game_id, ''))
WHERE item_id IS NULL;

UPDATE games SET blind = false WHERE blind IS NULL;

UPDATE games SET checkpoint_complete = true WHERE checkpoint_complete IS NULL;

-- The arms of an ablation play the same item under the same game number.
UPDATE ablation_games SET item_id = concat_ws('/', opening::VARCHAR, regexp_extract(game_id, '_g\d+_'))
WHERE item_id IS NULL;
