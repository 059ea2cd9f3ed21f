#include "api/running/running.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/config/settings_read.h"
#include "api/json_memory.h"
#include "api/kernel/kernel.h"
#include "api/running/flat.h"
#include "base/log.h"
#include "ctrl/filters.h"

enum { UNDO_RETRY_MILLISECONDS = 5000 };

static const char *const route_keys[] = {"routes", "route_files"};

/* A change on its way. The documents in `next` are borrowed. */
struct proposal {
	struct candidate candidate; /* empty if only the history changes */
	struct config_history next;
	struct change_options options;
	bool is_undoing;
	enum blocklist_reading reading;
	json_t *overridden, *needs_restart;
};

json_t *running_document(struct running *running)
{
	pthread_mutex_lock(&running->viewing);
	json_t *document = json_incref(running->history.running);
	pthread_mutex_unlock(&running->viewing);
	return document;
}

const json_t *running_hold(struct running *running)
{
	pthread_mutex_lock(&running->changing);
	return running->history.running;
}

void running_let_go(struct running *running)
{
	pthread_mutex_unlock(&running->changing);
}

json_t *running_time_to_confirm(struct running *running)
{
	pthread_mutex_lock(&running->viewing);
	int64_t left = MAX(running->history.deadline - history_clock(), 0);
	json_t *seconds = running->history.undo ? json_integer(howmany(left, 1000)) : json_null();
	pthread_mutex_unlock(&running->viewing);
	return seconds;
}

static json_t *or_empty(json_t *list)
{
	return list ? json_incref(list) : json_array();
}

json_t *running_answer(struct running *running, json_t *changes, bool dry_run, json_t *overridden,
		       json_t *needs_restart)
{
	return json_pack("{so sb so so so}", "changes", or_empty(changes), "dry_run", dry_run,
			 "confirm_seconds_left", running_time_to_confirm(running), "overridden",
			 or_empty(overridden), "needs_restart", or_empty(needs_restart));
}

static struct proposal begin(struct running *running, struct change_options options)
{
	pthread_mutex_lock(&running->changing);
	return (struct proposal){.next = running->history,
				 .options = options,
				 .overridden = json_array(),
				 .needs_restart = json_array()};
}

static bool apply(struct running *running, const struct proposal *proposal, struct error *error)
{
	const struct config *config = proposal->candidate.config;
	char *text = history_to_text(&proposal->next, running->texts);
	struct change unsaved = {.source = "config",
				 .batch = proposal->candidate.routes,
				 .replace = true,
				 .settings = config ? &config->settings : NULL,
				 .tolerate_devices = proposal->is_undoing};
	struct change saved = unsaved;
	struct kernel_orders orders = {0};

	saved.saved_config = text;
	bool is_prepared =
		!config || (kernel_orders_make(&orders, &config->settings, unsaved.batch, error) &&
			    filters_stage(running->control->router, &config->settings, error) &&
			    blocklists_prepare(&running->blocklists, &config->settings,
					       proposal->reading, error));
	bool done = is_prepared && (text || error_no_memory(error)) &&
		    control_change(running->control, &saved, error);
	/*
	 * An undoing may be the only way back to the router, so no disk must stop it. The deadline
	 * on the disk tells the next start the same.
	 */
	if (!done && is_prepared && proposal->is_undoing)
		done = control_change(running->control, &unsaved, error);
	free(text);
	filters_unstage(running->control->router);
	blocklists_conclude(&running->blocklists, done && config ? &config->settings : NULL);
	/* An undoing brings a list back with its entries. */
	if (!(done ? proposal->next.undo : running->history.undo))
		blocklists_forget_unused(&running->blocklists);
	if (done && config)
		kernel_configure(running->kernel, &orders);
	kernel_orders_clear(&orders);
	if (!done)
		return false;
	if (config)
		log_set_level(config->settings.log_level);
	struct config_history old = running->history, next = history_share(&proposal->next);
	pthread_mutex_lock(&running->viewing);
	running->history = next;
	pthread_mutex_unlock(&running->viewing);
	history_release(&old);
	return true;
}

static bool listen_and_apply(struct running *running, const struct proposal *proposal,
			     struct error *error)
{
	struct config_listener listener = running->listener;
	bool listens = listener.follow(listener.context, proposal->next.running, error);
	struct error cause;

	if (!listens && proposal->is_undoing)
		log_error("%s", error->text);
	if ((listens || proposal->is_undoing) && apply(running, proposal, error))
		return true;
	if (!listener.follow(listener.context, running->history.running, &cause))
		log_error("%s", cause.text);
	return false;
}

struct rehearsal {
	const struct settings *settings;
	struct error *error;
	bool is_sound;
};

static bool check_links(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct rehearsal *rehearsal = argument;

	rehearsal->is_sound = links_check(router, rehearsal->settings, false, rehearsal->error);
	return true;
}

static bool rehearse(struct running *running, const struct proposal *proposal, struct error *error)
{
	struct rehearsal rehearsal = {&proposal->candidate.config->settings, .error = error};

	control_call(running->control, check_links, &rehearsal);
	bool is_sound = rehearsal.is_sound &&
			filters_stage(running->control->router, rehearsal.settings, error);
	filters_unstage(running->control->router);
	return is_sound && blocklists_rehearse(&running->blocklists, rehearsal.settings,
					       proposal->reading, error);
}

static bool schedule_undo(const struct running *running, struct proposal *proposal,
			  struct error *error)
{
	uint32_t seconds = proposal->options.confirm_seconds;

	if (seconds) {
		proposal->next.undo =
			running->history.undo ? running->history.undo : running->history.running;
		proposal->next.deadline = history_clock() + seconds * INT64_C(1000);
	}
	/* It would be undone with the other, although it had been acknowledged. */
	return seconds || !proposal->next.undo || proposal->options.dry_run ||
	       proposal->is_undoing ||
	       error_fail(error, ERROR_CONFLICT,
			  "an earlier change awaits confirmation; confirm it, wait until it is "
			  "undone, or make this one with confirm too");
}

static void log_warnings(const struct proposal *proposal)
{
	const json_t *text;
	size_t i;

	json_array_foreach(proposal->overridden, i, text)
		log_warning("%s", json_string_value(text));
	json_array_foreach(proposal->needs_restart, i, text)
		log_warning("the change of \"%s\" takes effect when hopd is started again",
			    json_string_value(text));
}

/* Ends what `begin` began, by applying the proposal if it `is_sound`. */
static json_t *conclude(struct running *running, struct proposal *proposal, bool is_sound,
			struct error *error)
{
	json_t *changes = NULL, *answer = NULL;

	if (is_sound && proposal->candidate.config)
		proposal->next.running = proposal->candidate.config->document;
	if (is_sound &&
	    !(changes = flat_document_changes(running->history.running, proposal->next.running)))
		is_sound = error_no_memory(error);
	if (is_sound && schedule_undo(running, proposal, error) &&
	    (proposal->options.dry_run ? rehearse : listen_and_apply)(running, proposal, error)) {
		answer = running_answer(running, changes, proposal->options.dry_run,
					proposal->overridden, proposal->needs_restart);
		if (!proposal->options.dry_run) {
			log_warnings(proposal);
			answer = answer ?: JSON_DONE;
		}
	}
	if (!answer)
		json_memory_check(error);
	pthread_mutex_unlock(&running->changing);
	json_decref(changes);
	json_decref(proposal->overridden);
	json_decref(proposal->needs_restart);
	candidate_free(&proposal->candidate);
	return answer;
}

/* Gives `document` the running values of the start-only keys, and lists those that it changed. */
static bool keep_start_only(const struct running *running, json_t *document, bool absent_differs,
			    json_t *changed)
{
	for (const char *const *key = start_only_keys; *key; key++) {
		const json_t *value = json_object_get(running->history.running, *key);
		const json_t *wanted = json_object_get(document, *key);
		if ((wanted || absent_differs) && !json_same(wanted, value) &&
		    json_array_append_new(changed, json_string(*key)) != 0)
			return false;
		if (!json_copy_member(document, running->history.running, *key))
			return false;
	}
	return true;
}

static bool has_same_routes(const json_t *a, const json_t *b)
{
	for (size_t i = 0; i < COUNT_OF(route_keys); i++)
		if (!json_same(json_object_get(a, route_keys[i]),
			       json_object_get(b, route_keys[i])))
			return false;
	return true;
}

static const char *find_removed(const json_t *list, const struct settings *settings,
				bool (*has)(const struct settings *settings, const char *name))
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		if (!has(settings, json_text(item, "name")))
			return json_text(item, "name");
	return NULL;
}

/* Routes are read again only if they, or an interface or VRF that they may name, have changed. */
static bool read_routes(struct candidate *candidate, const json_t *old, struct error *error)
{
	const struct settings *settings = &candidate->config->settings;
	const char *interface =
		find_removed(json_object_get(old, "interfaces"), settings, settings_has_interface);
	const char *vrf = find_removed(json_object_get(old, "vrfs"), settings, settings_has_vrf);
	bool are_same = has_same_routes(old, candidate->config->document);

	if ((are_same && !interface && !vrf) ||
	    (candidate->routes = config_read_routes(candidate->config, error)))
		return true;
	if (are_same)
		error_prepend(error, "without %s %s, the config's routes do not load: ",
			      vrf ? "VRF" : "interface", vrf ?: interface);
	return false;
}

static bool propose(const struct running *running, struct proposal *proposal,
		    const json_t *document, struct error *error)
{
	struct candidate *candidate = &proposal->candidate;

	if (!(candidate->config =
		      config_from_edit(document, running->history.running, running->folder, error)))
		return false;
	if (!keep_start_only(running, candidate->config->document, false, proposal->needs_restart))
		return error_no_memory(error);
	if (json_array_size(proposal->needs_restart))
		return error_fail(
			error, ERROR_CONFLICT,
			"\"%s\" cannot change while hopd runs; change it in %s and restart",
			json_string_value(json_array_get(proposal->needs_restart, 0)),
			running->path);
	return read_routes(candidate, running->history.running, error);
}

/* There may be very many neighbors. An edit replaces one whole, so they are shared. */
static json_t *copy_for_edit(json_t *document)
{
	json_t *copy = json_object(), *value;
	const char *key;

	json_object_foreach(document, key, value) {
		bool is_shared = strcmp(key, "neighbors") == 0;
		if (json_object_set_new(copy, key,
					is_shared ? json_copy(value) : json_deep_copy(value))) {
			json_decref(copy);
			return NULL;
		}
	}
	return copy;
}

json_t *running_edit(struct running *running, running_edit_fn *edit, void *argument,
		     struct change_options options, struct error *error)
{
	struct proposal proposal = begin(running, options);
	json_t *document = copy_for_edit(running->history.running);
	bool is_sound = (document || error_no_memory(error)) && edit(document, argument, error) &&
			propose(running, &proposal, document, error);

	json_decref(document);
	return conclude(running, &proposal, is_sound, error);
}

/* A file that cannot be read is neither a missing resource nor a fault of the server. */
static void blame_file(struct error *error)
{
	if (error->kind == ERROR_NOT_FOUND || error->kind == ERROR_SYSTEM)
		error->kind = ERROR_CONFLICT;
}

json_t *running_reload(struct running *running, bool exact, struct change_options options,
		       struct error *error)
{
	struct proposal proposal = begin(running, options);
	const struct config_history *history = &running->history;
	struct config *file = config_read_file(running->path, error);
	json_t *base = file ? json_incref(file->document) : NULL;

	/* The next start would fail on this, long after anyone was watching. */
	if (file && !config_check_machine(file, error)) {
		config_free(file);
		file = NULL;
	}
	proposal.next.base = base;
	proposal.reading = READ_ALL_FILES;
	bool is_sound = file &&
			merge_config(&proposal.candidate, file, history->base,
				     exact ? history->base : history->running, proposal.overridden,
				     error) &&
			(keep_start_only(running, proposal.candidate.config->document, true,
					 proposal.needs_restart) ||
			 error_no_memory(error));
	if (!is_sound)
		blame_file(error);
	json_t *answer = conclude(running, &proposal, is_sound, error);
	json_decref(base);
	return answer;
}

json_t *running_confirm(struct running *running, struct error *error)
{
	struct proposal proposal = begin(running, (struct change_options){0});

	proposal.next.undo = NULL;
	return conclude(running, &proposal,
			running->history.undo ||
				error_fail(error, ERROR_CONFLICT, "no change awaits confirmation"),
			error);
}

json_t *running_difference(struct running *running, struct error *error)
{
	struct config *file = config_read_file(running->path, error);
	json_t *document = running_document(running);
	json_t *changes = file ? flat_document_changes(file->document, document) : NULL;

	if (!file)
		blame_file(error);
	json_decref(document);
	config_free(file);
	return changes ? json_pack("{so}", "changes", changes) : NULL;
}

/* Leaves the routes as they are, and their undoing due. False if there is nothing else to undo. */
static bool propose_undo_but_routes(const struct running *running, struct proposal *proposal)
{
	const struct config_history *history = &running->history;
	json_t *document = json_copy(history->undo);
	bool is_sound = document != NULL;
	struct error ignored;

	for (size_t i = 0; i < COUNT_OF(route_keys); i++)
		is_sound = is_sound && json_copy_member(document, history->running, route_keys[i]);
	if (!has_same_routes(history->undo, history->running))
		proposal->next.undo = history->undo;
	candidate_free(&proposal->candidate);
	if (is_sound && !json_equal(document, history->running))
		proposal->candidate.config =
			config_from_document(document, running->folder, &ignored);
	json_decref(document);
	return proposal->candidate.config != NULL;
}

void running_undo_if_due(struct running *running)
{
	struct proposal proposal = begin(running, (struct change_options){0});
	int64_t now = history_clock();
	bool is_due = running->history.undo && now >= running->history.deadline &&
		      now >= running->next_undo_attempt;
	struct error error = {.text = "out of memory"};

	proposal.next.undo = NULL;
	proposal.is_undoing = true;
	proposal.reading = READ_WHAT_CAN_BE;
	/* A route file that has gone bad must not keep an operator locked out. */
	bool is_sound = is_due && (propose(running, &proposal, running->history.undo, &error) ||
				   propose_undo_but_routes(running, &proposal));
	json_t *answer = conclude(running, &proposal, is_sound, &error);
	if (answer && !proposal.next.undo) {
		log_warning("a change of the config was not confirmed in time, and is undone");
	} else if (is_due) {
		log_error("cannot undo all of the unconfirmed change yet: %s", error.text);
		running->next_undo_attempt = now + UNDO_RETRY_MILLISECONDS;
	}
	json_decref(answer);
}
