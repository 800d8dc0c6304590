//! Model configs, other vocabulary formats and chat templates.
