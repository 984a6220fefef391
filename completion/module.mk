ZSH_COMPLETIONDIR ?= $(DATADIR)/zsh/site-functions

INSTALL += completion/jitcctl.bash:$(DATADIR)/bash-completion/completions/jitcctl
INSTALL += completion/jitcctl.zsh:$(ZSH_COMPLETIONDIR)/_jitcctl
