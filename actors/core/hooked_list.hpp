/// A list that owns nothing, and that an element leaves when it is destroyed.
#pragma once

#include <boost/intrusive/list.hpp>

namespace troupe {

template <class Tag>
using list_hook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Tag>
using hooked_list = boost::intrusive::list<T, boost::intrusive::base_hook<list_hook<Tag>>,
                                           boost::intrusive::constant_time_size<false>>;

} // namespace troupe
